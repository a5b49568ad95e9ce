"""Compiled and threaded helpers that know nothing of games."""
