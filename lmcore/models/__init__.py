"""The model families. `protocol.py` says what they share; `registry.py` lists them."""
