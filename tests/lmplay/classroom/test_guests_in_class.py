"""The teacher offers a guest, which is loaded once; students can reach no other."""

import pytest

from tests.lmcore.test_opened_guests import build_chat
from tests.lmplay.classroom.joining import DOWN, Server

pytestmark = pytest.mark.xdist_group("guests in class")


async def test_two_students_chat_with_the_offered_guest_and_can_fetch_no_other(tmp_path):
    offered, private = build_chat(tmp_path / "tiny-Instruct"), build_chat(tmp_path / "private")
    with Server(tmp_path / "class", "--model", f"hf:{offered}") as server:
        students = [await server.join(name) for name in ("Ann", "Bo")]
        for student in students:
            await student.does(f"{DOWN}a", "tiny-Instruct")
            assert "gpt2" not in student.screen and str(tmp_path) not in student.screen
            await student.does("tiny", "(?s)^(?!.*en/lstm)")
            await student.does("\r", "(?s)^(?!.*Add a column).*tiny-Instruct")
            await student.does("4", "Type a message")
            await student.does("Hi", "Hi")
            await student.does("\r", r"› Hi\s+\W*\w")
        assert len(server.with_niceness(10)) == 1
        await students[0].does(f"{DOWN}1a", "Add a column")
        await students[0].does(f"{private.parent.name}/private", "nothing matches")
