"""Stability, the outcome of a run, Lyapunov exponents, sweeps and fitting."""
