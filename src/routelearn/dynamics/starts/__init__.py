"""The state that a run begins in: a named start, or the end of an earlier run."""
