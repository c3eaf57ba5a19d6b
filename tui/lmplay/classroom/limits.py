"""The classroom's limits. `docs/classroom.md` states them."""

MAX_PRESENT = 100  # people at once, unless --seats says otherwise
MAX_PEOPLE = 2000  # in one class's roster
MAX_TEXTS = 5000  # files that --texts offers
MAX_NAME = 24  # characters; a longer one is cut
MAX_WAITING = 200  # connections that have not given a password yet
LOGIN_SECONDS = 120
WRONG_PASSWORDS = 3  # on one connection
WRONG_GAP = 0.25  # seconds between wrong passwords from one address
IDLE_SECONDS = 3 * 3600
MAX_WINDOW = 300, 100  # columns and rows
MAX_INPUT, INPUT_SECONDS = 1_000_000, 10  # so many bytes in so many seconds
MAX_MEMORY = 2_500_000_000  # bytes in each process, with the models that all share
MAX_FOLDER = 500_000_000  # bytes of one person's models
MAX_FINDINGS = 50  # of one person
MAX_NOTE = 200  # characters
JOB_SECONDS = 60  # of training, for each model of a job
JOB_DEADLINE = 240  # seconds by the clock, pauses included
JOB_PAUSE = 60  # seconds of pause after which a job gives way to one that waits
MAX_PREDICTIONS = 2000  # of one person, in lessons at their own pace
