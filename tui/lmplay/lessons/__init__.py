"""Lessons: a few sentences beside the real screens, with figures that are measured as you read.

`lesson` is the file format, and `catalogue` finds and saves the files. `measuring` and `probing`
declare what can be measured, and `checking` holds a lesson's claims to the figures. `guide` leads
through a lesson, and `figures` draws what no other page shows.
"""
