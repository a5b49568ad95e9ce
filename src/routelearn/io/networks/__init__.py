"""Readers of networks. Each returns `Roads`."""
