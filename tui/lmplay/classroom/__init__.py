"""The classroom: one server, and a process for each person who joins it with `ssh`.

`server` authenticates people, relays their terminals, and keeps the roster and the training queue.
`client` is a person's own playground. Neither imports the other: they exchange `messages`.
"""
