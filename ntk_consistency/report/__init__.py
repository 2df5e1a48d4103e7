"""Results as one self-contained HTML page."""

from ._page import write

__all__ = ["write"]
