"""Learning in routing games: will traffic settle, oscillate or turn chaotic?

The public names are listed in ``__init__.pyi`` and load on first use, so that importing the
package starts no compiler.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
