"""The limits on what lmplay accepts. They are far above real use, and are checked early."""

MAX_PROMPT = 100_000  # characters
MAX_TOP = 1000  # candidates in a list
MAX_BYTES = 200_000_000  # of text in a file or a folder
MAX_MIX = 1_000_000_000  # characters in one pass of a run, with each source times its weight
MAX_FILES = 20_000  # in a folder
MAX_VOCABULARY = 500_000
MAX_PARAMETERS = 100_000_000
MAX_COUNTED = 100_000_000  # tokens for an N-gram, which takes up to 5 GB to count them
MAX_LISTED = 20_000_000  # N-grams in an ARPA file
MAX_ORDER = 6  # of an N-gram, as in KenLM's usual build
MAX_DOCUMENT = 2_000_000  # characters to retrieve from
MAX_LABELS = 100  # of a classifier
MAX_CHAT = 2048  # tokens of a conversation that a model is given
MAX_WRITTEN = 100_000  # tokens in one continuation
MAX_GAPS = 100  # in a text to fill
MAX_PIXELS = 80_000_000  # in a picture
