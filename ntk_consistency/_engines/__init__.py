"""One gradient step, computed in several ways with one meaning."""

from ._choice import choose_engine as choose_engine
from ._dual_choice import Recipe as Recipe
from ._dual_choice import choose_frozen_product as choose_frozen_product
from ._dual_choice import choose_limit_product as choose_limit_product
from ._engine import Engine as Engine
from ._engine import Sample as Sample
from ._engine import Units as Units
from ._forced import forced as forced
from ._gram import FeatureProduct as FeatureProduct
from ._gram import KernelProduct as KernelProduct
from ._limit import limit_outputs as limit_outputs
