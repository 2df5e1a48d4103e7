"""Input errors that name the cause and the cure.

Values are checked whenever they are concrete, and shapes always.
"""

from ._data import as_labels as as_labels
from ._data import as_real as as_real
from ._data import as_rows as as_rows
from ._data import as_weights as as_weights
from ._data import require_unit_ball as require_unit_ball
from ._memory import available_bytes as available_bytes
from ._memory import require_memory as require_memory
from ._mesh import as_mesh as as_mesh
from ._mesh import collect as collect
from ._mesh import replicate as replicate
from ._scalars import as_count as as_count
from ._scalars import as_number as as_number
from ._scalars import as_seed as as_seed
from ._scalars import is_traced as is_traced
