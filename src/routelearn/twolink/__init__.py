"""The interval map of two parallel links: its orbits, entropy and proofs."""
