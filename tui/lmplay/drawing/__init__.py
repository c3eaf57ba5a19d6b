"""Values in, styled rows out. Nothing here runs a model or asks the engine."""
