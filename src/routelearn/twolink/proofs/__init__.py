"""Computer-assisted proofs: a search in floats, and a checker in balls that does not trust it."""
