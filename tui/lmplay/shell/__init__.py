"""The app around the pages: the frame, the prompt and the keys."""
