"""How to batch and compile a draw of a given cost."""

import math

from ..._interpreter import Cost
from ..._support import available_bytes

# Times, in units of the time to compute one entry, which is about a nanosecond.
_WORK_OF_JUDGING_ON_THE_HOST = 300
_WORK_OF_ANY_COMPILATION = 2**28
_WORK_OF_COMPILING_AN_EQUATION = 2**22


def default_batch_size(cost: Cost, *, is_cpu: bool, long_run: bool = False) -> int:
    """A power of two. It depends on the shapes alone, so a change of δ does not recompile.

    On a CPU a draw that fills the cache runs fastest alone, where its branches stay branches.
    """
    if not is_cpu:
        entries = int(min(2**26, available_bytes() / 512))
        work, most = 2**32, 2**20 if long_run else 4096
    elif long_run:
        entries, work, most = 2**17, 2**23, 2**17
    else:
        entries, work, most = 2**16, 2**22, 1024
    fitting = min(entries // cost.largest, work // cost.work, most)
    return 2 ** int(math.log2(fitting)) if fitting >= 8 else 1


def is_long_run(cost: Cost, draws: int) -> bool:
    """Whether the draws would take longer than compiling them for speed."""
    running = draws * (cost.work + _WORK_OF_JUDGING_ON_THE_HOST)
    return running > _WORK_OF_ANY_COMPILATION + cost.equations * _WORK_OF_COMPILING_AN_EQUATION
