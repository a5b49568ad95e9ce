"""Cycles of the day, their branches, and proofs about them on networks."""
