"""Where a model comes to rest."""
