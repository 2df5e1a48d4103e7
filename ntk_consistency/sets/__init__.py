"""The sets that `for_all` and `every` search. Their limits may be traced, as they are in `draw`."""

from ._ball import Ball as Ball
from ._law import Law as Law
from ._laws import Laws as Laws
from ._regions import Cube as Cube
from ._regions import Region as Region
from ._set import Set as Set
from ._set import as_set as as_set
from ._simple import PSD as PSD
from ._simple import Box as Box
from ._simple import Choice as Choice
from ._simple import Simplex as Simplex
from ._simple import UnitSphere as UnitSphere

__all__ = ["PSD", "Ball", "Box", "Choice", "Law", "Laws", "Simplex", "UnitSphere"]
