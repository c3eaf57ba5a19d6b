"""The app around the pages: the frame, the prompt and the keys."""

from lmplay.shell import terminal  # noqa: F401  (first, since Textual reads its settings on import)
