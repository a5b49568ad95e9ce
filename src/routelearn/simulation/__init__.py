"""Runs, their observers and their outcomes."""
