"""Lessons: slides over the real screens, with figures that are measured as you read.

`lesson` is the file format, and `catalogue` finds and saves the files. `measuring`, `probing` and
`tasks` declare what can be measured, and `checking` holds a lesson's claims to the figures. `guide`
leads through a lesson, `slide` says each step, and `figures` draws what no other page shows.
"""
