"""The search for a counterexample to a claim that must always hold."""

from ._method import SEARCH as SEARCH
