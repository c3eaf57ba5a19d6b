"""A conversation with a tiny chat model, and adding real models, by keys and from the shell."""

import asyncio
import json
import shutil
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from lmcore import api, store
from lmcore.inference.conversation import Message, Said, text_of
from lmplay.cli import run
from lmplay.pages.chat import queries
from lmplay.state import findings
from lmplay.state.chat import Answer, Chat, Speaker, Turn
from tests.lmcore.test_opened_guests import build_chat
from tests.lmplay.driving import PATIENCE, playing

TOKENS = 12


@pytest.fixture(scope="module")
def name(tmp_path_factory):
    tuned = build_chat(tmp_path_factory.mktemp("guests") / "tiny-Instruct")
    shutil.copytree(tuned, tuned.with_name("tiny"), ignore=shutil.ignore_patterns("*.jinja"))
    return f"hf:{tuned}"


@pytest.fixture(autouse=True)
def short_answers(monkeypatch):
    monkeypatch.setattr(queries, "ANSWER_TOKENS", TOKENS)


def chatting(name):
    return playing(models=("en/ngram", name), follow_language=False)


def answers(app, *speaker):
    return [text_of(turn.answer_of(Speaker(*speaker)).tokens) for turn in app.session.chat.turns]


def expected(name, *turns, system=None):
    messages = [Message(("user", "assistant")[n % 2], text) for n, text in enumerate(turns)]
    return api.chat(api.load(name, exact=False), messages, system, TOKENS)


async def test_write_is_a_conversation_that_remembers_and_is_saved(name):
    async with chatting(name) as app:
        await app.press("escape", "4", *"[b]Hi", "enter")
        await app.press(*"More", "enter")
        first = expected(name, "[b]Hi")
        assert answers(app, name) == [first, expected(name, "[b]Hi", first, "More")]
        assert ("› [b]Hi" in app.screen(), app.session.text) == (True, "")
        await app.press("escape")
        before, saved = app.screen(), findings.encode(app.app.main.finding())
        await app.press("p")
        assert "<|turn|>user↵" in app.screen()
        await app.press("p", "x")
        assert (len(app.session.chat.turns), app.session.text) == (1, "More")
        await app.press("4")
        assert "temperature" in app.screen()  # plain Write
    Path("a.lmplay").write_bytes(saved)
    async with playing(finding=findings.read(Path("a.lmplay"))) as app:
        assert app.screen() == before


async def test_another_token_is_taken_and_later_answers_follow_from_it(name):
    async with chatting(name) as app:
        await app.press("escape", "4", *"Hi", "enter")
        await app.press(*"More", "enter", "escape")
        old = app.session.chat.turns[0].answers[0].tokens
        await app.press("pageup", "pageup", "right", "down")
        assert "Its likeliest tokens here" in app.screen()
        await app.press("enter")
        new = app.session.chat.turns[0].answers[0].tokens
        assert (new[0], new[1].token) == (old[0], old[1].likeliest[1][0])
        assert new[1].probability == pytest.approx(old[1].likeliest[1][2], rel=1e-3)
        assert answers(app, name)[1] == expected(name, "Hi", text_of(new), "More")


async def test_why_explains_the_very_token_and_gives_the_draft_back(name):
    async with chatting(name) as app:
        await app.press("escape", "4", *"Hi", "enter")
        said = app.session.chat.turns[0].answers[0].tokens[0]
        await app.press(*"draft", "escape", "pageup", "w")
        assert app.session.text.endswith("<|turn|>assistant\n")
        scene = app.app.main.page.scene()
        assert scene.trace.probabilities[scene.at, said.token] == pytest.approx(
            said.probability, rel=1e-3
        )
        await app.press("4")
        assert app.session.text == "draft"


async def test_the_base_model_and_a_system_prompt_answer_too(name):
    base = name.removesuffix("-Instruct")
    async with chatting(name) as app:
        await app.press("escape", "4", *"Hi", "enter", "escape")
        await app.press("t")
        assert "base model" in app.line_with("tuned to chat")
        assert answers(app, base) == [expected(base, "Hi")]
        await app.press("s", *"Be kind.", "enter")
        assert answers(app, name) == [expected(name, "Hi", system="Be kind.")]


async def test_a_document_goes_into_the_prompt_and_both_answers_are_shown(name):
    Path("notes.txt").write_text("The tea of Quorn is moorleaf.\n\nIts boats are small.")
    async with chatting(name) as app:
        await app.press("escape", "4", "escape", "o", *"notes", "enter")
        await app.press("i", *"Which tea?", "enter", "escape")
        assert "without it" in app.line_with("with the document")
        assert answers(app, name, False) == [expected(name, "Which tea?")]
        assert answers(app, name, True) == [
            expected(name, "The tea of Quorn is moorleaf.\n\nWhich tea?")
        ]
        await app.press("p")
        assert "moorleaf" in app.screen()


async def test_a_verification_shows_its_four_steps(name):
    async with chatting(name) as app:
        await app.press("escape", "4", *"Hi", "enter", "escape")
        await app.press("v")
        await app.until("This is no proof")
        assert all(f" {step} " in app.screen() for step in ("1 The", "2 It", "3 It", "4 It"))


def test_chat_from_the_shell(name, capsys):
    asking = ["chat", "Hi", "--model", name, "--system", "Be kind.", "--tokens", "9", "--exact"]
    assert run([*asking, "--json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["models"]
    assert (
        found["prompt"]
        == "<|turn|>system\nBe kind.<|end|>\n<|turn|>user\nHi<|end|>\n<|turn|>assistant\n"
    )
    assert found["answer"] == api.chat(api.load(name), "Hi", "Be kind.", 9)
    assert run([*asking, "--verify", "--json"]) == 0
    (checked,) = json.loads(capsys.readouterr().out)["models"]
    assert (checked["draft"], type(checked["checks"])) == (found["answer"], list)
    assert run(["chat", "Hi"]) == 2


async def test_a_folder_is_added_by_typing_its_path(name):
    async with playing("Once", size=(80, 40)) as app:
        await app.press("escape", "a")
        assert "Apache-2.0" in app.line_with("Qwen")
        await app.paste(name.removeprefix("hf:"))
        await app.press("enter")
        assert app.session.models[-1] == name


@pytest.fixture
def hub(name, tmp_path, monkeypatch):
    """Enough of Hugging Face's API, on loopback, for the download's own process."""
    files = {file.name: file.read_bytes() for file in Path(name[3:]).iterdir()}
    fetched, go_on, commit = [], threading.Event(), "0" * 40

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            listed = [
                {
                    "type": "file",
                    "path": n,
                    "rfilename": n,
                    "size": len(d),
                    "oid": sha1(d).hexdigest(),
                }
                for n, d in files.items()
            ]
            about = {"id": "a/b", "sha": commit, "siblings": listed, "cardData": {"license": "mit"}}
            file = self.path.rpartition("/")[2]
            body = (
                files.get(file) or json.dumps(listed if "/tree/" in self.path else about).encode()
            )
            self.send_response(200)
            for header, value in {
                "Content-Length": len(body),
                "ETag": sha1(body).hexdigest(),
                "X-Repo-Commit": commit,
            }.items():
                self.send_header(header, value)
            self.end_headers()
            if self.command == "GET":
                fetched.append(file)
                if file != "model.safetensors" or go_on.wait(60):
                    self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "10")  # whatever the machine's own is
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        yield fetched, go_on, server
        go_on.set()
        server.shutdown()


async def test_a_download_asks_first_can_be_stopped_and_ends_in_a_column(hub):
    fetched, go_on, _server = hub
    async with playing("Once") as app:
        await app.press("escape", "a", *"a/b", "enter")
        await app.until("from Hugging Face? Licence: mit")
        assert "model.safetensors" not in fetched
        await app.press("y")
        async with asyncio.timeout(PATIENCE):
            while "model.safetensors" not in fetched:
                await app.breathe()
        child = app.app.screen.child
        await app.press("escape")
        await child.ended.wait()
        assert "hf:a/b" not in app.session.models
        go_on.set()
        await app.press("a", *"a/b", "enter")
        await app.until("Licence")
        await app.press("y")
        await app.until("1 more")
        assert app.session.models[-1] == "hf:a/b"


async def test_a_download_fails_in_one_line_when_offline(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    async with playing("Once") as app:
        await app.press("escape", "a", *"nobody/nothing", "enter")
        await app.until("cannot open hf:nobody/nothing")
        await app.press("y", "escape")
        assert len(app.session.models) == 4


async def test_a_saved_conversation_opens_without_its_model():
    said = Said(9, "Hello there", 0.5)
    chat = Chat(turns=(Turn("Hi", answers=(Answer(Speaker("hf:no/such"), (said,), True),)),))
    async with playing(models=("hf:no/such",), page="chat", chat=chat) as app:
        assert "Hello there" in app.screen() and "not downloaded" in app.said()


async def test_a_dragged_in_folder_of_one_of_our_own_models_is_not_taken_for_a_guest():
    shutil.copytree(store.find("en/lstm"), folder := Path("My Models/sent").absolute())
    async with playing("Once") as app:
        await app.press("escape", "a")
        await app.paste(f"'{folder}'")
        await app.press("enter")
        assert app.session.models[-1] == str(folder)
