"""One form for all text, so that it gets the same numbers however it was typed or saved."""

import unicodedata


def nfc(text: str) -> str:
    """Unicode's composed form: `e` and a combining accent become the one character `é`."""
    return unicodedata.normalize("NFC", text)
