"""Statements whose truth is known, shared by the tests and the benchmarks."""
