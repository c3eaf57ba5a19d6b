"""The one error that is meant for people to read."""

from lmcore.language import _


class LmError(Exception):
    """Something a person can put right. The message is one line that names the cause."""

    def __init__(self, message: str, /, **values: object) -> None:
        """As with `_`, the message is translated and its {names} are filled in."""
        super().__init__(_(message, **values))


discreet = False  # for a reader on another machine, who must not learn this one's paths


def is_out_of_memory(error: BaseException) -> bool:
    torchs_words = "can't allocate memory", "out of memory"
    return isinstance(error, MemoryError) or (
        isinstance(error, RuntimeError) and any(words in str(error) for words in torchs_words)
    )


def explain(error: BaseException) -> str:
    """One line for any failure, without Python's `[Errno 28]` or a traceback."""
    if isinstance(error, OSError) and error.strerror:
        named = error.filename and not discreet
        return f"{error.filename}: {error.strerror}" if named else error.strerror
    line = " ".join(str(error).split())
    if is_out_of_memory(error):
        return _("out of memory")
    if isinstance(error, LmError):
        return line
    return type(error).__name__ + ("" if discreet else f": {line}")
