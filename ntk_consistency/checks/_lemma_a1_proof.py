"""The proof, step by step."""

PROOFS = []
