"""The text of web pages, PDFs, e-books and word processors' files, a paragraph a line."""

import re
lazy import asyncio
lazy from concurrent.futures import ThreadPoolExecutor

lazy import xberg

from lmcore.limits import MAX_BYTES
lazy from lmcore.text.wrapping import gap_between, unwrap

PATIENCE = 60  # seconds to find the text in one file
_OFFICE = "application/vnd.openxmlformats-officedocument."
MEDIA_TYPES = {
    "html": "text/html",
    "rtf": "application/rtf",
    "pdf": "application/pdf",
    "epub": "application/epub+zip",
    "odt": "application/vnd.oasis.opendocument.text",
    "docx": _OFFICE + "wordprocessingml.document",
    "pptx": _OFFICE + "presentationml.presentation",
}
_OPENING = re.compile(
    rb"(?P<pdf>%PDF-)|(?P<rtf>\{\\rtf)"
    rb"|(?P<html>(?i:(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?<(!doctype html|html[\s>])))"
)
# What the library writes for pictures, footnote marks and Word's styles.
_NOTES = re.compile(r"\[Image\b.*?\]|!\[.*?\]\(.*?\)|\[\^\d+\]|↩\ufe0e?| \(style_name: .*?\)")
_HTML_BREAKS = re.compile(r"(?is)(<pre\b.*?(?:</pre>|\Z))|(<br\b[^<>]*>\s*)|(?<!\s)\s*\n\s*")


def kind_of(data: bytes, suffix: str) -> str | None:
    """Which of `MEDIA_TYPES` a file is, by how it begins or else by its name."""
    if opening := _OPENING.match(data):
        return opening.lastgroup
    kind = "html" if suffix in (".htm", ".xhtml") else suffix[1:]
    return kind if kind in MEDIA_TYPES else None


def text_of_html(page: str) -> str:
    """As in a browser, a paragraph is broken only at `<br>` and inside `<pre>`."""

    def shown(found: re.Match[str]) -> str:
        start, end = found.span()
        before, after = page[max(0, start - 4) : start], page[end : end + 4]
        return found[1] or ("\n" if found[2] else gap_between(before.rstrip("-—"), after))

    text = text_of(_HTML_BREAKS.sub(shown, page).encode(), "html")
    return re.sub(r"(?m)^ +", "", text)  # the library indents what stands under a heading


def text_of(data: bytes, kind: str) -> str:
    """Raises `RuntimeError` or `ValueError` for a damaged or locked file."""
    source = xberg.ExtractInput(kind="bytes", bytes=data, mime_type=MEDIA_TYPES[kind])
    config = xberg.ExtractionConfig(
        mime_detection_policy="trust_extension",
        disable_ocr=True,  # it would download a model
        max_archive_depth=0,
        use_cache=False,  # it would keep a copy of the text
        extraction_timeout_secs=PATIENCE,
        security_limits=xberg.SecurityLimits(
            max_content_size=MAX_BYTES, max_archive_size=MAX_BYTES, max_compression_ratio=10_000
        ),
    )
    with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running an event loop
        try:
            found = thread.submit(asyncio.run, xberg.extract(source, config)).result()
        except xberg.XbergError as error:
            raise ValueError(error) from None
    text = _NOTES.sub("", "\n".join(result.content for result in found.results))
    if kind == "pdf":  # its lines are the page's, and a paragraph can go on over the leaf
        text = unwrap(re.sub(r"(?<=[a-z,])\n\n(?=[a-z])", "\n", text))
    # A blank line would begin a new document for a model.
    return "".join(line.rstrip() + "\n" for line in text.split("\n") if line.strip())
