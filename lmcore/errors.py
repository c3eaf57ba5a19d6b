"""The one error that is meant for people to read."""


class LmError(Exception):
    """Something a person can put right. The message is one line that names the cause."""


def explain(error: BaseException) -> str:
    """One line for any failure, without Python's `[Errno 28]` or a traceback."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "out of memory"
    line = " ".join(str(error).split())
    return line if isinstance(error, LmError) else f"{type(error).__name__}: {line}"
