"""One climber towards a violation, shared by the search and by `for_all`."""

from ._dice import Bank as Bank
from ._dice import Dice as Dice
from ._for_all import for_all as for_all
from ._moves import Ascent as Ascent
from ._moves import Move as Move
from ._moves import Mutation as Mutation
from ._moves import Noise as Noise
from ._moves import Polish as Polish
from ._populations import Annealing as Annealing
from ._populations import Breeding as Breeding
from ._terrain import FADING as FADING
from ._terrain import Reading as Reading
from ._terrain import Terrain as Terrain
from ._terrain import foci_of as foci_of
from ._terrain import gap_of as gap_of
