"""Proofs on networks. Only `checker`, `day` and `matrices` have to be trusted."""
