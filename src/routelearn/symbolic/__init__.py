"""Formulas: parse them, differentiate them, and evaluate them as floats or as balls."""
