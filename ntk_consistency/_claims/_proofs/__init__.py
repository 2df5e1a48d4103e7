"""A proof, step by step: a verdict for each, the union bound, and the ledger."""

from ._checking import Checking as Checking
from ._checking import conclusion_of as conclusion_of
from ._checking import one_step as one_step
from ._checking import with_steps as with_steps
