"""One definition of each regularizer, serving networks, the two-link map and the proofs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
