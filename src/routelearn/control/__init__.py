"""Tolls."""
