"""Questions that can be put to any model."""
