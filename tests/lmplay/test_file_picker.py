from pathlib import Path

import pytest

from lmplay.dialogs.texts import paths_meant
from tests.lmplay.driving import playing

WINDOWS = r"C:\Users\Ann\Ann's notes\new.txt"


@pytest.mark.parametrize(
    ("dropped", "path"),
    [
        (r"/a/My\ Notes/Ann\'s\ \(1\).txt", "/a/My Notes/Ann's (1).txt"),
        (r"'/a/My Notes/Ann'\''s.txt'", "/a/My Notes/Ann's.txt"),
        (WINDOWS, WINDOWS),
        (f'"{WINDOWS}"', WINDOWS),
        (r"& 'C:\Users\Ann\Ann''s notes\new.txt'", WINDOWS),
        (r'"\\server\My Notes\a.txt"', r"\\server\My Notes\a.txt"),
    ],
)
def test_a_dropped_path_is_understood_however_the_terminal_quotes_it(dropped, path):
    assert path in paths_meant(dropped)


async def test_a_file_that_is_dropped_on_the_picker_opens():
    file = Path("My Notes/week 1.html").resolve()
    file.parent.mkdir()
    drops = [
        str(file).replace(" ", "\\ ") + " ",
        f"'{file}' ",
        file.as_uri(),
        '"My Notes/week 1.html"',
    ]
    async with playing("He is.", page="read") as app:
        for number, dropped in enumerate(drops):
            file.write_text(f"<p>Week <b>{number}</b></p>")
            await app.press("o")
            await app.paste(dropped)
            await app.press("enter")
            assert app.session.text == f"Week {number}\n"
