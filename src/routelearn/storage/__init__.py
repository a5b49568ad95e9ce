"""Stored results, checkpoints and certificates, and their migrations."""
