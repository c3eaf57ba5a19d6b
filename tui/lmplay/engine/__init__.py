"""Worker processes, and the messages that pass to and from them."""
