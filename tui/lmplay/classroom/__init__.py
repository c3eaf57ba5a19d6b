"""The classroom: one server, and a process for each person who joins it with `ssh`.

In the server: `door` checks passwords, `terminal` relays bytes, `room` passes `messages` between
people, `jobs` is the training queue, and `roster` is what is kept on disk.
In a person's process: `seat` sets it up, `screen` is the playground, `page` its Class page,
and `kept` what they come back to. `processes` starts them all, and `workers` runs the models.
"""
