"""Thresholds, from the linearisation at a rest point."""
