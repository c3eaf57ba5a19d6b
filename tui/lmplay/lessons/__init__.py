"""Lessons: a few sentences beside the real screens, with figures that are measured as you read.

`lesson` is the file format, `shelf` finds and saves the files, and `measuring` and `checking` put
their claims to the models. `guide` leads through one, and `figures` draws what no other page shows.
"""
