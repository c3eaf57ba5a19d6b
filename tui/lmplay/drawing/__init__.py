"""Values in, styled rows out. Nothing here calls a model."""
