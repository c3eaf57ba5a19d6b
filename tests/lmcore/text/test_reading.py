import gzip
import lzma
import random

import pytest

from lmcore.errors import LmError
from lmcore.text import reading, tasks
from lmcore.text.builtin import BUILTINS
from lmcore.text.reading import read_file, read_path
from tests.helpers import STORIES

WESTERN = STORIES + "“Déjà vu,” said the café’s owner — naïve, perhaps.\n"
CHINESE = BUILTINS["stories-zh"].load()
SHORT = ["café au lait\n", "don’t go\n", "我想喝一杯茶。\n", "今天天气很好\n", "Zoë\nJosé\nRenée\n"]


@pytest.mark.parametrize("text", [WESTERN, CHINESE, *SHORT], ids=range(7))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "legacy"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, text, encoding, line_end):
    if encoding == "legacy":
        encoding = "gbk" if "我" in text or "天" in text else "cp1252"
    file = tmp_path / "text.txt"
    file.write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_file(file).content == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("¿Qué?", "utf-8-sig"),
        ("¿Qué?", "cp1252"),
        ("嗯，好吧。", "gbk"),
        ("嗯，好吧。", "big5"),
        ("今日はいい天気ですね。", "shift_jis"),
        ("오늘 날씨가 좋네요.", "euc-kr"),
        ("Привет, как дела?", "cp1251"),
        ("C++ and +AGE- ~{ab~}", "ascii"),
        (CHINESE, "utf-16-le"),
        (STORIES * 40 + CHINESE, "gbk"),
    ],
    ids=range(10),
)
def test_the_encoding_is_found(text, encoding):
    assert reading.decode(text.encode(encoding), "a").content == text


@pytest.mark.parametrize(
    ("text", "encoding"), [(WESTERN, "utf-8"), (CHINESE, "utf-8"), (CHINESE, "gbk")], ids=range(3)
)
def test_a_stray_byte_spoils_only_itself(text, encoding):
    before, after = text.split("\n", 1)
    data = before.encode(encoding) + b"\xff\n" + after.encode(encoding)
    assert reading.decode(data, "a").content == f"{before}\ufffd\n{after}"


@pytest.mark.parametrize(("name", "pack"), [("a.txt.gz", gzip.compress), ("A.XZ", lzma.compress)])
def test_compressed_files_are_opened(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(WESTERN.encode()))
    assert read_file(tmp_path / name).content == WESTERN


def test_decomposed_accents_are_composed():
    assert reading.decode("cafe\u0301 au lait".encode(), "a").content == "café au lait"


def test_an_encoding_can_be_given(tmp_path):
    (tmp_path / "a").write_bytes("привет".encode("koi8-r"))
    assert read_file(tmp_path / "a", "koi8-r").content == "привет"
    with pytest.raises(LmError, match="not valid utf-8"):
        read_file(tmp_path / "a", "utf-8")
    with pytest.raises(LmError, match="not a known encoding"):
        read_file(tmp_path / "a", "klingon")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "is empty"),
        ("a.txt", b" \r\n\r\n", "is empty"),
        ("a.bin", random.Random(0).randbytes(5000), "is binary"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(200), "is binary"),
        ("a.gz", gzip.compress(STORIES.encode())[:100], "cannot read"),
        ("a.xz", b"not compressed", "cannot read"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(LmError, match=cause):
        read_file(tmp_path / name)


def test_the_size_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"a" * 100_000))
    with pytest.raises(LmError, match="over the limit"):
        read_file(tmp_path / "a.gz")


def test_a_folder_gives_its_text_but_not_hidden_files_or_links(tmp_path):
    folder = tmp_path / "texts"
    (folder / "inner").mkdir(parents=True)
    files = {"b.txt": b"two", "a.md": b"one", "inner/c": b"three", ".env": b"secret", "z": bytes(9)}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    (folder / "link").symlink_to(folder / ".env")
    texts, skipped = read_path(folder)
    assert ([text.content for text in texts], skipped) == (["one", "two", "three"], ["z"])


def closed(text):
    while (
        shorter := text.replace("()", "").replace("[]", "").replace("{}", "").replace("<>", "")
    ) != text:
        text = shorter
    return not text


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("copying", lambda q, a: q.rstrip(".") == a),
        ("brackets", lambda q, a: a and closed(q + a)),
        ("agreement", lambda q, a: (a == "are") == q.split()[1].endswith("s")),
        ("addition", lambda q, a: sum(map(int, q.split("+"))) == int(a)),
    ],
)
def test_every_generated_answer_is_right_and_no_example_repeats(name, right):
    lines = BUILTINS[name].load().split("\n")
    assert len(set(lines)) == len(lines) > 10_000
    assert all(right(*line.split(tasks.MARK)) for line in lines)
