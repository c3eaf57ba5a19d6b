"""From files to tokens."""
