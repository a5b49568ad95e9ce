"""Shortest paths, and route sets, listed or route-free, behind one interface."""
