"""Readers of demand. Each returns `Trips`."""
