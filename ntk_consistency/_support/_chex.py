"""Chex, for the contracts between our own parts. A user's mistake gets a `ValueError` earlier.

It is imported by the first check, since importing it defines global flags of absl.
"""

import functools
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any


@functools.cache
def _imported() -> ModuleType:
    # Chex imports pdb, which on Python 3.13.0 takes over the prompt's tab completion.
    completer = sys.modules["readline"].get_completer() if "readline" in sys.modules else None
    import chex

    if "readline" in sys.modules:
        sys.modules["readline"].set_completer(completer)
    return chex


class _OnFirstUse:
    def __getattr__(self, name: str) -> Any:
        return getattr(_imported(), name)


if TYPE_CHECKING:
    import chex as chex
else:
    chex = _OnFirstUse()
