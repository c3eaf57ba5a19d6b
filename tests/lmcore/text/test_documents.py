import gzip
import io
import socket
import textwrap
import zipfile

import pytest

from lmcore.errors import LmError
from lmcore.text import reading
from lmcore.text.builtin import stories_in
from lmcore.text.reading import read_file, read_path

TEXT = "The fox\nShe went to the café & sat down.\nRoses are red,\nviolets are blue.\n从前有一只狐狸。\n"
BODY = """<h1>The fox</h1>
  <p>She went <b>to</b> the
     <a href="a.html">café</a> &amp; sat down.</p><img src="a.png" alt="a picture"/>
  <p>Roses are red,<br/>violets are blue.</p><p>从前有一只狐狸。</p>"""
HTML = f"<!DOCTYPE html><html><head><style>p {{}}</style><script>f()</script></head><body>{BODY}</body></html>"
RTF = (
    r"{\rtf1\ansi\ansicpg1252 The fox\par She went {\b to} the caf\'e9 & sat down.\par "
    r"Roses are red,\line violets are blue.\par "
    + "".join(rf"\u{ord(character)}?" for character in "从前有一只狐狸。")
    + r"\par}"
)


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def docx(padding=0):
    style = '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>'
    lines = TEXT.replace("&", "&amp;").replace(",\n", ",</w:t><w:br/><w:t>").splitlines()
    body = "".join(
        f"<w:p>{style * (n == 0)}<w:r><w:t>{line}</w:t></w:r></w:p>" for n, line in enumerate(lines)
    )
    space = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    heading = (
        '<w:style w:type="paragraph" w:styleId="Heading1"><w:name w:val="heading 1"/></w:style>'
    )
    return zipped(
        {
            "word/document.xml": f"<w:document {space}><w:body>{body}</w:body></w:document>"
            + " " * padding,
            "word/styles.xml": f"<w:styles {space}>{heading}</w:styles>",
        }
    )


def epub():
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfiles><rootfile full-path="a.opf"/></rootfiles></container>',
            "a.opf": '<package><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>',
            "a.xhtml": f"<html><body>{BODY}</body></html>",
        }
    )


def pdf(paragraphs):
    lines = [line for paragraph in paragraphs for line in (*textwrap.wrap(paragraph, 70), "")]
    page = "BT /F 10 Tf 12 TL 50 750 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(page)}>>stream\n{page}\nendstream",
    ]
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.html", HTML.encode()),
        ("a.HTM", BODY.replace("从前", "从前\n").encode("utf-16")),
        ("a.html.gz", gzip.compress(BODY.encode())),
        ("a.html", HTML.replace("<head>", '<head><meta charset="gbk">').encode("gbk")),
        ("page", HTML.encode()),
        ("a.rtf", RTF.encode()),
        ("a.txt", RTF.encode()),
        ("a.docx", docx()),
        ("a.epub", epub()),
    ],
    ids=range(9),
)
async def test_a_document_gives_its_text_and_no_markup(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert read_file(tmp_path / name).content == TEXT


def test_a_pdf_gives_its_paragraphs(tmp_path):
    paragraphs = stories_in("en").replace("\n\n", "\n").split("\n")[:10]
    (tmp_path / "a.pdf").write_bytes(pdf(paragraphs))
    assert read_file(tmp_path / "a.pdf").content.splitlines() == paragraphs


def test_nothing_that_a_page_refers_to_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        page = f'<link rel="stylesheet" href="{url}"><p>Hello</p><img src="{url}"><script src="{url}"></script>'
        (tmp_path / "a.html").write_text(page)
        assert read_file(tmp_path / "a.html").content == "Hello\n"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", pdf([]), "holds no text"),
        ("a.pdf", b"%PDF-1.4 and no more", "cannot read"),
        ("a.docx", docx()[:200], "cannot read"),
        ("a.docx", b"", "cannot read"),
        ("a.epub", zipped({"a": "b"}), "cannot read"),
    ],
    ids=range(5),
)
def test_a_bad_document_is_refused_alone_and_passed_over_in_a_folder(tmp_path, name, data, cause):
    (folder := tmp_path / "texts").mkdir()
    (folder / name).write_bytes(data)
    (folder / "b.docx").write_bytes(docx())
    with pytest.raises(LmError, match=cause):
        read_file(folder / name)
    texts, skipped = read_path(folder)
    assert ([text.content for text in texts], skipped) == ([TEXT], [name])


def test_the_size_limit_holds_for_what_a_document_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10_000)
    (tmp_path / "a.docx").write_bytes(data := docx(padding=100_000))
    with pytest.raises(LmError, match="over the limit"):
        read_file(tmp_path / "a.docx")
    size = zipfile.ZipFile(io.BytesIO(data)).infolist()[0].file_size
    understated = data.replace(size.to_bytes(4, "little"), (900).to_bytes(4, "little"))
    (tmp_path / "a.docx").write_bytes(understated)
    with pytest.raises(LmError, match="damaged"):
        read_file(tmp_path / "a.docx")
