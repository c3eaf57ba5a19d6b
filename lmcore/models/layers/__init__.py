"""Blocks that the neural families are built from."""
