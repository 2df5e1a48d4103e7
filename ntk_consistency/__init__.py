"""Numerical checks of "Early-stopped neural networks are consistent", and of your own lemmas.

Names load on first use, from the list in `__init__.pyi`, so importing the package does not import
JAX.
"""

import lazy_loader as _lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
# An extra, which `import *` must not need.
__all__.remove("sklearn")  # pyright: ignore[reportUnsupportedDunderAll]
