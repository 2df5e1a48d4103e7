"""Deciding one draw in exact integers and in enclosures of real numbers."""

from ._decision import Decision as Decision
from ._decision import Exact as Exact
from ._evaluation import work_of as work_of
