"""Our learning rules with SUMO as the day's supply, and a check on SUMO's own iterations."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
