"""Multilevel splitting: the rate of failures that are too rare for plain draws."""

from ._method import SPLITTING as SPLITTING
from ._method import explore as explore
