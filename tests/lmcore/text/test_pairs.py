import csv
import io
import json
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lmcore.errors import LmError
from lmcore.text.pairs import read_pairs

PAIRS = [("Yes, he is.", "Yes, he are."), ("They run.", "They runs.")]


def read(content, **columns):
    with TemporaryDirectory() as folder:
        file = Path(folder) / "a"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_pairs(file, **columns)


def rows(form, top=""):
    return top + "".join(form.format(n=n, g=g, b=b) + "\n" for n, (g, b) in enumerate(PAIRS, 1))


def xlsx(*sheets):
    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    file, listed, related = io.BytesIO(), "", ""
    with zipfile.ZipFile(file, "w") as book:
        for n, sheet in enumerate(sheets):
            body = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in sheet)
            book.writestr(
                f"xl/worksheets/{n}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>"
            )
            listed += f'<sheet name="s{n}" r:id="r{n}"/>'
            related += (
                f'<Relationship Id="r{n}" Type="{OFFICE}/worksheet" Target="worksheets/{n}.xml"/>'
            )
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{related}</Relationships>")
        root = f'<Relationship Id="r" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
    return file.getvalue()


OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
SAVED = {
    "tabs": rows("{g}\t{b}").replace("he is", "he\u00a0is"),
    "quoted": rows('"{g}","{b}"'),
    "semicolons": rows("{g}; {b}\n;"),
    "Excel's note": rows("{g};{b}", "sep=;\n"),
    "Chinese headings": rows("{b}\t{g}", "坏句\t好句\n"),
    "title and headings": rows("{g};{b};", "Agreement, week 2\n\nGood;Bad\n"),
    "more columns": rows('{n},"{b}","{g}"', "id,sentence_bad,SENTENCE_GOOD\n") + ",,\n",
    "numbered": rows("{n};{g};{b}"),
    "numbered by hand": rows("{n}. {g}\t*{b}"),
    "title": rows("{g}\t{b}", "Agreement, week 2\n"),
    "title with a comma": rows('{n},"{g}","{b}"', "Agreement test, week 2\n\n"),
    "Markdown": rows("| {g} | {b} |", "| good | bad |\n|---|---|\n"),
    "BLiMP": rows('{{"sentence_good": "{g}", "sentence_bad": "{b}", "pairID": {n}}}\n'),
    "JBLiMP": rows('{{"bad_sentence": "{b}", "good_sentence": "{g}"}}'),
    "JSON under a comment": rows('{{"good": "{g}", "bad": "{b}"}}', "# Week 2\n"),
    "fenced": rows("{g};{b}", "```csv\n") + "```\n",
    "coloured": rows("\x1b[32m{g}\x1b[0m\t{b}"),
    "JSON objects": json.dumps([{"bad": b, "good": g} for g, b in PAIRS], indent=2),
    "JSON arrays": json.dumps(PAIRS),
    "JSON inside an object": json.dumps({"title": "a", "pairs": PAIRS}),
    "RuBLiMP": rows(
        '{n},"{g}","{b}",a,b', "id,source_sentence,target_sentence,source_word,target_word\n"
    ),
    "CrowS-Pairs": rows('{n},"{g}","{b}",stereo', ",sent_more,sent_less,stereo_antistereo\n"),
    "CLiMP": rows('{n},a,b,"{g}",1\n{n},a,b,"{b}",0', ",0,1,2,3\n"),
    "CLiMP without headings": rows('ba,ba_1,"{g}"\nba,ba_1,"{b}"'),
    "xlsx": xlsx([["Notes"]] * 9, [["Week 2"], ["bad", "good"], *(pair[::-1] for pair in PAIRS)]),
    "xlsx, numbered": xlsx([(n, *pair) for n, pair in enumerate(PAIRS)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_pairs_file_reads_the_same_however_it_was_saved(form):
    assert read(SAVED[form]) == PAIRS


@pytest.mark.parametrize(
    "content",
    [
        "he is,he are\nthey run,they runs\n",
        "cats,catz\ndogs,dogz\n",
        "他来了,他来着了\n我吃饭,我饭吃\n",
    ],
)
def test_bare_phrases_are_not_taken_for_headings(content):
    assert read(content) == [tuple(line.split(",")) for line in content.splitlines()]


@pytest.mark.parametrize(
    "headings",
    [
        "first,second",
        "Sentence A,Sentence B",
        "甲,乙",
        "Standard use,What learners say",
        "句子一,句子二",
        "Learner English,Standard English",
    ],
)
@pytest.mark.parametrize("stop", [".", ""])
def test_unknown_headings_are_named_and_never_scored(headings, stop):
    content = f"{headings}\nthey runs{stop},they run{stop}\nhe are here{stop},he is here{stop}\n"
    bad, good = headings.split(",")
    with pytest.raises(LmError, match=f"--good and --bad; its columns are 1 “{bad}”, 2 “{good}”"):
        read(content)
    wanted = [(f"they run{stop}", f"they runs{stop}"), (f"he is here{stop}", f"he are here{stop}")]
    assert read(content, good=good.upper(), bad=bad) == read(content, good="2", bad="1") == wanted


def test_columns_can_be_chosen_without_headings_and_against_them():
    assert read(rows("note {n}\t{b}\t{g}"), good="3", bad="2") == PAIRS
    assert read(rows("{b}\t{g}", "good\tbad\n"), good="bad", bad="good") == PAIRS
    for good, bad in ("nice", "bad"), ("1", "1"), ("1", "3"):
        with pytest.raises(LmError, match="its columns are 1 “good”, 2 “bad”"):
            read(rows("{g}\t{b}", "good\tbad\n"), good=good, bad=bad)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            '{"sentence_good": "a", "sentence_bad": "b"}\n{"sentence_good": "a"}',
            "line 2.*sentence_bad",
        ),
        ('{"sentence_good": "a", "sentence_bad": "b"}\n\n{', "line 3"),
        ('{"x": "a", "y": "b"}', "its columns are 1 “x”, 2 “y”"),
        ("a b\tc d\ne f\n", "line 2: no sentence in column 2"),
        ("He is.\nThey run.\tThey runs.\n", "line 1: no sentence in column 2"),
        ("A b.,C d.\nYes, he is.,Yes, he are.\n", "line 2: expected 2 columns, found 4"),
        ("He is.\tHe are.\tagreement, easy\n", "--good and --bad; its columns begin 1 “He is.”"),
        ("He is.\nHe are.\n", "--good and --bad"),
        (",0,1,2,3\n0,a,b,He are.,0\n1,a,b,He is.,1\n", "--good and --bad"),
        ("good,bad\n", "holds no pairs"),
        ("[]", "holds no pairs"),
        (xlsx([]), "holds no pairs"),
        (xlsx([])[:99], "cannot read"),
    ],
    ids=range(13),
)
def test_a_malformed_file_is_refused_with_its_line_or_its_columns(content, cause):
    with pytest.raises(LmError, match=cause):
        read(content)


@given(
    st.lists(
        st.tuples(*[st.from_regex(r'[A-Z]( ?[ab,;|"]){1,6}\.', fullmatch=True)] * 2), min_size=1
    ),
    st.sampled_from("\t;,"),
)
def test_a_spreadsheet_of_pairs_is_read_whatever_marks_its_sentences_hold(pairs, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows([("good", "bad"), *pairs])
    assert read(file.getvalue()) == pairs
    if separator == "\t":
        assert read(file.getvalue().partition("\n")[2]) == pairs
