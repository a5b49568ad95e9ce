"""Figures and the report. Nothing is computed here."""
