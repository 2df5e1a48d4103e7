"""Which engine suits a finite network of these shapes on this device."""

from .._model import SHALLOW
from .._support import on_cpu
from ._engine import Engine
from ._forced import forced_names
from ._packed import Packed
from ._sweep import Sweep
from ._tiled import Tiled
from ._unrolled import Unrolled

_ENGINES = {"tiled": Tiled, "packed": Packed, "unrolled": Unrolled, "sweep": Sweep}


def choose_engine(n: int, m: int, d: int) -> type[Engine]:
    for name in forced_names() & _ENGINES.keys():
        return _ENGINES[name]
    # Below this size a single tile is as fast, and compiles in a fraction of the time.
    if n * m <= (2**16 if on_cpu() else 2**24):
        return Tiled
    if d <= 2 and min(n, m) >= 32 and "any-d" not in forced_names():
        return Sweep
    if not on_cpu():
        return Tiled
    if d <= SHALLOW:
        # Tiles in the cache beat the unrolled loop, but smaller runs are often many under vmap.
        fills_a_tile = 2**19 < n * m <= 2**23
        return Unrolled if min(n, m) >= 32 and not fills_a_tile else Tiled
    # Enough examples to fill its tiles, enough work to repay a table, and a table that is cached.
    return Packed if n >= 512 and m >= 6000 and 16 <= d <= 128 else Tiled
