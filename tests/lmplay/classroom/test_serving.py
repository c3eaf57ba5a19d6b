"""The classroom, through real SSH connections."""

import asyncio
import csv
import io
import os
import re
import shutil
import signal
import time
import zipfile

import asyncssh
import pexpect
import psutil
import pytest

from lmcore.errors import LmError
from lmplay.classroom import limits
from lmplay.classroom.game import Game
from lmplay.classroom.server.texts import offered
from lmplay.cli import run
from tests.helpers import STORIES
from tests.lmplay.classroom.joining import (
    DOWN,
    ESC,
    FOLLOW,
    FOUR_COLUMNS,
    LEFT,
    PASSCODE,
    TRAIN_5_SECONDS,
    UNDO,
    Server,
    until,
)

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="serve needs fork"),
    pytest.mark.xdist_group("classroom"),  # they share one server
]
WRITTEN = r"\n +Once upon a ?\w"  # below the prompt's box, a model has gone on with it


def written_on(client):
    return re.findall(r"Once upon a ?(\w+)", client.screen)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    (folder / "tales.txt").write_text(STORIES, encoding="utf-16")
    (folder / "week 2").mkdir()
    (folder / "week 2" / "slides.bin").write_bytes(bytes(range(256)))
    with Server(folder / "kept", "--texts", folder, "--jobs", "1") as server:
        yield server


@pytest.fixture
async def server(shared_server):
    yield shared_server
    for client in shared_server.clients:
        assert str(shared_server.folder.parent).encode() not in client.output or client.is_teacher
        assert b"Traceback" not in client.output
    await shared_server.empty()  # so every test also shows that a cut leaves no process


# Joining


@pytest.mark.skipif(not shutil.which("ssh"), reason="OpenSSH is not installed")
async def test_openssh_joins_predicts_and_leaves(server):
    options = "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    ssh = pexpect.spawn(f"ssh {options} -p {server.port} Olga@127.0.0.1", timeout=60)
    ssh.expect("assword:")
    ssh.sendline(PASSCODE)
    ssh.expect("Compare")
    ssh.send("Once upon a")
    ssh.expect(r"\d%")
    ssh.send("\x03")
    ssh.expect(r"To come back, use this password: \w{4}-\w{4}-\w{4}\r")
    ssh.expect(pexpect.EOF)
    ssh.close()
    assert ssh.exitstatus == 0


def test_it_listens_on_loopback_and_says_how_to_open_it(shared_server):
    sockets = psutil.Process(shared_server.process.pid).net_connections()
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert "--host 0.0.0.0" in shared_server.said
    assert shared_server.folder.stat().st_mode & 0o077 == 0


async def test_keys_typed_early_and_bytes_that_are_not_text_are_survived(server):
    ann = await server.open()
    await ann.does(b"caf\xe9 \xff\xfe Once upon a", r"caf� �� Once upon a(.|\n)*" + FOUR_COLUMNS)
    await ann.does(ESC + "3", "How surprised")  # Esc and a digit, in one packet


async def test_the_window_follows_the_client_up_to_a_limit(server):
    ann = await server.join()
    for asked, drawn in [((120, 40), 120), ((2000, 1000), limits.MAX_WINDOW[0])]:
        ann.terminal.resize(110, 320)
        ann.shell.change_terminal_size(*asked)
        await ann.sees(f"╭─{{{drawn - 2}}}╮")


async def test_a_resume_code_brings_back_the_text_and_the_passcode_does_not(server):
    first = await server.join("Bea")
    await first.does("my own words", "my own words")
    first.connection.abort()
    stranger = await server.join("Bea")
    await stranger.does(DOWN + "7", "Bea 2")
    assert "my own words" not in stranger.screen
    back = await server.join("whoever", first.code.upper().replace("-", " "))
    await back.sees("my own words")
    await back.does(" and more", "and more")
    again = await server.join("Bea", first.code)
    await back.is_told("joined from another terminal")
    await again.sees("my own words and more")


# What a student cannot do


async def test_only_a_shell_with_a_terminal_is_opened(server):
    async def refused(attempt, error=asyncssh.ChannelOpenError):
        async with server.connect() as connection:
            with pytest.raises(error):
                await attempt(connection)

    await refused(lambda c: c.run("id"))
    await refused(lambda c: c.run("scp -f register.json"))
    await refused(lambda c: c.start_sftp_client())
    await refused(lambda c: c.open_connection("127.0.0.1", server.port))
    await refused(lambda c: c.open_unix_connection(str(server.folder / "socket")))
    await refused(lambda c: c.create_server(None, "127.0.0.1", 0), asyncssh.ChannelListenError)
    async with server.connect() as connection:
        assert "needs a terminal" in (await connection.run()).stdout
    ann = await server.join()
    with pytest.raises(asyncssh.ChannelOpenError):
        await ann.connection.create_process(term_type="xterm")


async def test_the_clients_environment_does_not_reach_the_app(server, tmp_path):
    ann = await server.join(
        env={"TEXTUAL_LOG": str(tmp_path / "log"), "LMPLAY_HOME": str(tmp_path)}
    )
    await ann.does("Once upon a", FOUR_COLUMNS)
    await server.empty()
    assert not list(tmp_path.iterdir())


async def test_wrong_passcodes_are_slowed_but_lock_nobody_out(server):
    began = time.monotonic()
    guesses = [server.connect(f"n{n}", f"wrong{n}") for n in range(8)]
    answers = await asyncio.gather(*guesses, server.join(), return_exceptions=True)
    assert all(isinstance(answer, asyncssh.PermissionDenied) for answer in answers[:8])
    assert time.monotonic() - began >= 8 * limits.WRONG_GAP
    assert "Compare" in answers[8].screen


async def test_files_are_the_teachers_texts_and_nothing_else(server):
    ann = await server.join()
    await ann.does(DOWN + "3o", r"tales.txt(.|\n)*week 2/slides.bin")
    assert "register.json" not in ann.screen  # though the class is kept in that folder too
    await ann.does("/etc/passwd", "nothing matches")
    await ann.does("\x15tales\r", "Read tales.txt as utf-16")
    await ann.does("oslides\r", "slides.bin is")


def test_subfolders_are_offered_but_nothing_hidden_linked_or_of_a_class(tmp_path, monkeypatch):
    given, outside = tmp_path / "given", tmp_path / "outside"
    shown, unseen = ["a.txt", "b/a.txt", "b/c/d.txt"], [".e", ".git/f", "b/.g", "b/.h/i"]
    of_a_class = ["old/register.json", "old/host_key", "old/people/1/session.lmplay"]
    for file in [*(given / name for name in shown + unseen + of_a_class), outside / "j.txt"]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    for name, target in [("k", outside), ("b/l.txt", outside / "j.txt"), ("b/loop", given)]:
        (given / name).symlink_to(target)
    assert offered([given]) == {given / name: name for name in shown}
    assert offered([given / "b/l.txt"]) == {given / "b/l.txt": "l.txt"}  # named by the teacher
    monkeypatch.setattr(limits, "MAX_TEXTS", 2)
    with pytest.raises(LmError, match="limit of 2 files"):
        offered([given])


async def test_one_persons_crash_flood_or_stall_leaves_the_rest_alone(server):
    crasher, flooder = await server.join("Cy"), await server.join("Flo")
    staller, ann = await server.join("Stan", size=(300, 100)), await server.join()
    staller.shell.channel.pause_reading()
    staller.type(DOWN + "T" * 300)
    server.with_niceness(0)[0].kill()
    flooder.type("\x1b[200~" + "x" * 2 * limits.MAX_INPUT)
    await crasher.is_told("stopped with a fault")
    await flooder.is_told("too much input")
    await ann.does("Once upon a", FOUR_COLUMNS)


async def test_a_killed_worker_is_replaced(server):
    ann = await server.join()
    await ann.does(f"Once upon{DOWN}3", "perplexity")
    workers = server.with_niceness(3) + server.with_niceness(8)
    assert len(workers) >= 4
    for worker in workers:
        worker.kill()
    await until(lambda: not any(worker.is_running() for worker in workers))
    await ann.does("i a", r"Once upon a(.|\n)*perplexity")
    await ann.does(f"{DOWN}1", FOUR_COLUMNS)


# Teaching


async def test_students_follow_at_their_own_size_leave_and_return(server):
    teacher, ann = await server.teacher(), await server.join(size=(120, 40))
    await ann.does("mine" + FOLLOW, "following")
    teacher.type("Once upon a")
    await ann.sees(r"Once upon a(.|\n)*" + FOUR_COLUMNS)
    assert re.search("╭─{118}╮", ann.screen)
    await teacher.does(DOWN + "4...", WRITTEN)
    await ann.sees(WRITTEN)
    await ann.does("1i\x1a", "│ mine")
    await ann.does(FOLLOW, "Each model continues")


async def test_a_capital_f_follows_outside_the_text_and_is_a_letter_in_it(server):
    teacher, ann = await server.teacher(), await server.join(size=(80, 60))
    await ann.does("Fig", r"│ Fig(.|\n)*\^F follow")
    await ann.does(DOWN + "?", r"F +Follow.*Ctrl\+F")
    await ann.does(ESC, " F follow")
    await teacher.does("theirs", "│ theirs")
    await ann.does("F", r"following(.|\n)*│ theirs(.|\n)*F/\^F come back")
    ann.type("F")
    await teacher.does(" too", "1 following")
    await ann.sees(r"following(.|\n)*│ theirs too")
    await ann.does("!", "│ theirs too!")
    await teacher.does(DOWN + "F", "Everyone is following")
    await ann.sees("following")


async def test_leaving_the_teachers_lesson_brings_back_ones_own_text_and_models(server):
    teacher, ann = await server.teacher(), await server.join()
    await ann.does(f"Once upon a{DOWN}a", "Add a column")
    await teacher.does(f"{DOWN}6{DOWN}r{FOLLOW}", "three")
    await ann.sees("following(.|\n)*A list of words")
    await ann.does(FOLLOW + "61", "Once upon a(.|\n)*" + FOUR_COLUMNS)


async def test_a_finding_that_is_shown_has_the_students_own_words(server):
    teacher, ann = await server.teacher(), await server.join("Abe")
    await ann.does(f"Once upon a{DOWN}4..", WRITTEN)
    await ann.does("Stheirs\r", "Handed in")
    await teacher.does(f"{DOWN}7", "Abe +here.*theirs")
    await teacher.does("\r\r", WRITTEN)
    await until(lambda: written_on(teacher) == written_on(ann), lambda: teacher.screen + ann.screen)


def test_a_tie_scores_no_point_whoever_was_first():
    for guesses in ["cat", "dog"], ["dog", "cat"]:
        game = Game()
        game.start("The ")
        for person, word in enumerate(guesses):
            game.guess(person, word)
        game.reveal("cat", [])
        assert game.turn(0).hits == [0]


async def test_the_teacher_sees_sends_shows_and_removes(server):
    name = "[/]../=é"
    teacher, odd, ann = await server.teacher(), await server.join(name), await server.join("Zed")
    await teacher.does(f"The cat{DOWN}7", re.escape(name) + " +here")
    teacher.type("p")
    await ann.sees("The cat")
    await odd.sees("The cat")
    await odd.does(f" sat{DOWN}S=1+1\x1b[200~\x1b]0;x\x07\x1b[201~\r", "Handed in")
    await teacher.sees("=1\\+1")
    teacher.type("\r\r")
    await ann.sees("following(.|\n)*The cat sat")
    assert b"\x1b]0;x" not in teacher.output + ann.output
    await teacher.does("7e", "export.zip")
    with zipfile.ZipFile(server.folder / "export.zip") as archive:
        *_, row = csv.DictReader(io.StringIO(archive.read("findings.csv").decode("utf-8-sig")))
        assert (row["name"], row["note"][:5]) == (name, "'=1+1")
        assert b"The cat sat" in archive.read(row["file"])
    assert all(folder.name.isdecimal() for folder in (server.folder / "people").iterdir())
    teacher.type(f"\rRemove\r{DOWN}\r")
    await odd.is_told("removed you")
    with pytest.raises(asyncssh.PermissionDenied):
        await server.connect(name, odd.code)


async def test_the_class_is_one_more_column_with_a_running_score(server):
    teacher = await server.teacher()
    students = [await server.join(f"S{n}") for n in range(3)]
    await teacher.does("Once upon a time there" + LEFT * 10 + DOWN + "7g", "0 of 3")
    for student, word in zip(students, ["time", "Time", "1star"], strict=True):
        await student.sees("Type the next word")
        await student.does(word + "\r", f"You guessed “{word}”")
    await teacher.does("1", "hidden until")
    await teacher.sees("3 of 3")
    assert "time" not in teacher.screen + students[2].screen
    teacher.type("r")
    await students[2].sees("Your score: 0 of 1")
    await students[1].sees(
        r"✓time .* 67%(.|\n)*score +1/1 *(score +[01]/1 *){4}(.|\n)*Your score: 1 of 1"
    )
    await teacher.sees("next word")
    await teacher.does("g", "Round 2")
    await teacher.does("r", r"Once upon a time there(.|\n)*\n score +1/2")
    await teacher.does("n", "Training queue")


async def test_ones_own_work_survives_whatever_took_its_place_and_then_a_cut(server):
    teacher, ann = await server.teacher(), await server.join()

    async def cut():
        ann.connection.abort()
        client = await server.open("Ann", code)
        await client.sees("Compare|Tokens +●")
        return client

    await ann.does("my own words", "my own words(.|\n)*password")
    code = ann.code
    await teacher.does(f"first{DOWN}7p", "Sent")
    await ann.sees("│ first")
    await teacher.does(f"i second{DOWN}p", "Sent")
    await ann.sees("│ first second")
    ann = await cut()
    await ann.sees("│ first second(.|\n)*Ctrl\\+Z brings back yours")
    await ann.does(UNDO, "│ my own words")

    await teacher.does("1F", "Everyone")  # called, and then exploring from there
    await ann.sees("following(.|\n)*│ first second")
    await ann.does("2", r"\^F follow| F follow")
    ann = await cut()
    await ann.does(UNDO, "│ my own words")

    await teacher.does("7F", "Everyone")  # called, and then a game
    await ann.sees("following")
    teacher.type("g")
    await ann.sees("Type the next word")
    ann = await server.open("Ann", code)
    await ann.sees("Type the next word")
    await teacher.does("n", "Training queue")
    await ann.sees("Training queue")
    await ann.does("1", "│ my own words")

    await ann.does(f"6{DOWN}\r", "A list of words")  # a lesson, which has its own models too
    ann = await cut()
    await ann.does(f"{DOWN}61", "│ my own words(.|\n)*" + FOUR_COLUMNS)


# Training, and what lasts


async def test_restarting_a_lessons_run_does_not_mix_it_with_the_last(server):
    ann = await server.join()
    await ann.does(f"{DOWN}6{DOWN * 9}\r", "tokens/s")
    await ann.does("000", "starting|waiting|reading")
    await ann.sees("tokens/s")
    await ann.does(" ", "2/6")


async def test_jobs_queue_outlive_a_connection_and_models_outlive_the_server(tmp_path):
    with Server(tmp_path / "kept", "--jobs", "1") as server:
        ann, bob = await server.join(), await server.join("Bob")
        key = ann.connection.get_server_host_key()
        await ann.does(TRAIN_5_SECONDS, "tokens/s")
        await ann.does(" ", "paused")
        (job,) = server.with_niceness(19)
        assert job.rlimit(psutil.RLIMIT_DATA)[0] == limits.MAX_MEMORY
        await bob.does(TRAIN_5_SECONDS, "with 1 ahead")
        await bob.does("7", r"1 Ann +training(.|\n)*2 Bob +waiting")
        await bob.does("5s7", r"1 Ann +training.*\n(?!.*Bob +waiting)")
        ann.connection.abort()
        back = await server.join("Ann", ann.code)
        await back.sees("tokens/s")
        await back.does("s", "is now a column")
        await bob.does(f"5{LEFT}{LEFT}s", "at most a minute")
        children = server.processes()
    await back.is_told("server has stopped")
    await until(lambda: not any(p.is_running() and p.status() != "zombie" for p in children))

    with Server(tmp_path / "kept", "--seats", "1", IDLE_SECONDS=5) as server:
        back = await server.join("Ann", ann.code)
        assert back.connection.get_server_host_key() == key
        await back.does("1", r"python-d…ansformer(.|\n)*%")
        await (await server.open("Late")).is_told("room is full")
        await back.is_told("idle")
        teacher, children = await server.teacher(), server.processes()
        server.process.send_signal(signal.SIGKILL)
        await until(teacher.reading.done)
        await until(lambda: not any(p.is_running() and p.status() != "zombie" for p in children))

    assert run(["serve", "--folder", str(tmp_path / "kept"), "--export", "all.zip"]) == 0
    with zipfile.ZipFile("all.zip") as archive:
        assert b"1,Ann,python-docs-transformer,transformer," in archive.read("models.csv")


def test_without_fork_it_says_so(monkeypatch, capsys):
    monkeypatch.delattr(os, "fork")
    assert run(["serve"]) == 1
    assert "needs Linux or macOS" in capsys.readouterr().err


def test_a_busy_port_or_folder_is_named(shared_server, capsys):
    assert run(["serve", "--folder", str(shared_server.folder)]) == 1
    assert "another server is using" in capsys.readouterr().err
    assert run(["serve", "--port", str(shared_server.port)]) == 1
    assert "Address already in use" in capsys.readouterr().err


async def test_it_serves_as_a_user_with_no_name_or_home(tmp_path, monkeypatch):
    for name in "HOME", "USER", "LOGNAME":
        monkeypatch.delenv(name, raising=False)
    nameless = "import pwd; pwd.getpwuid = {}.__getitem__; "
    with Server(tmp_path / "class", prelude=nameless) as server:
        ann = await server.join()
        await ann.does("Once upon a", FOUR_COLUMNS)
