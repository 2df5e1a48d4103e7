"""One gradient step, computed in several ways with one meaning."""

from ._choice import choose_engine as choose_engine
from ._choice import choose_limit_product as choose_limit_product
from ._choice import forced as forced
from ._choice import prefers_dual as prefers_dual
from ._engine import Engine as Engine
from ._engine import Sample as Sample
from ._engine import Units as Units
from ._gram import KernelProduct as KernelProduct
from ._gram import StoredGram as StoredGram
from ._limit import limit_outputs as limit_outputs
