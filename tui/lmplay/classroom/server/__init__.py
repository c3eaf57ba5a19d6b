"""The SSH server: who may join, the roster, and the training queue."""
