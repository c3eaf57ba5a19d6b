"""How a classifier did on its held-out texts."""

from lmcore.language import _
from lmcore.text.percent import percent
from lmcore.training.events import Report
from lmplay.drawing.lines import Line, left, right, rule, wrap

MOST_LABELS = 8  # in a matrix; with more, the commonest confusions are listed


def draw_report(report: Report, width: int) -> list[Line]:
    told = _(
        "It gets {accuracy} of {count:,} held-out texts right. "
        "Always saying “{label}” would get {share}.",
        accuracy=percent(report.accuracy),
        count=sum(map(sum, report.confusion)),
        label=report.commonest,
        share=percent(report.commonest_share),
    )
    table = _matrix if len(report.labels) <= MOST_LABELS else _confusions
    lines = [*wrap(told, width, "bold"), [], *table(report, width)]
    lines += [[], rule(_("Its worst mistakes"), width)] * bool(report.mistakes)
    for mistake in report.mistakes:
        said = _("said {label} {chance}", label=mistake.said, chance=percent(mistake.probability))
        lines.append([*left(said, min(24, width // 3), "bad"), (" " + mistake.text, "")])
    return lines


def _matrix(report: Report, width: int) -> list[Line]:
    """The confusion matrix: a row for each true label, and a column for each that it said."""
    wide = min(12, (width - 18) // len(report.labels))
    names = (span for name in report.labels for span in [(" ", ""), *right(name, wide - 1, "dim")])
    lines = [[*left(_("truth ↓   said →"), 18, "dim"), *names]]
    for row, (label, counts) in enumerate(zip(report.labels, report.confusion, strict=True)):
        line = left(label, 18)
        for column, count in enumerate(counts):
            line += right(
                f"{count:,}", wide, "bold good" if row == column else "bad" if count else "dim"
            )
        lines.append(line)
    return lines


def _confusions(report: Report, width: int) -> list[Line]:
    cells = (
        (count, truth, said)
        for truth, counts in zip(report.labels, report.confusion, strict=True)
        for said, count in zip(report.labels, counts, strict=True)
        if count and said != truth
    )
    message = _("{count:,} × “{truth}” was taken for “{said}”")
    worst = sorted(cells, reverse=True)[:5]
    return [[(message.format(count=n, truth=truth, said=said), "")] for n, truth, said in worst]
