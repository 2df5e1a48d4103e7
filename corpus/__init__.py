"""Statements whose truth is known, and plain references, shared by the tests and the benchmarks."""
