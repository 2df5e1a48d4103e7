"""The search for a counterexample to a claim that must always hold."""

from ._method import SEARCH as SEARCH
from ._method import SEARCH_OF_SETS as SEARCH_OF_SETS
from ._method import highest_point as highest_point
from ._plan import planned as planned
from ._reader import Read as Read
from ._reader import Reader as Reader
from ._reader import Team as Team
from ._reader import Walk as Walk
from ._schedule import is_settled as is_settled
