"""One definition of each regularizer, for networks, the two-link map and the proofs."""
