"""The `lmplay` command and its screens."""
