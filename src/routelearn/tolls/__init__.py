"""Toll schemes, and their comparison."""
