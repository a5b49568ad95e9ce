"""Learning parameters from observations."""
