"""User equilibrium, system optimum, gap and maximum-entropy route flows."""
