"""Gates: one unit of a recurrent model, token by token."""

from collections.abc import Callable

from lmcore.inference.reader import Reader
from lmcore.inspection.activations import rank_units
from lmcore.inspection.edits import Edit, site_label
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.models.registry import family_of
from lmcore.text.percent import percent
from lmplay.drawing.lines import Line, left, right, rule, window
from lmplay.engine.query import Query
from lmplay.pages.inspect.view import (
    DOWN,
    PARTS,
    Action,
    Scene,
    View,
    clamp,
    sentence,
    text_rows,
    working,
)
lazy from lmplay.drawing.theme import heat

CELL = 7
MOST_UNITS = 16  # listed at once; more would slow a step

type Ranking = list[tuple[int, float]]  # a layer's units, each with its steadiness


def unit_sites(scene: Scene) -> list[str]:
    """All that a layer passes through the tap, in the order of its arithmetic."""
    names = (name[2:] for name in scene.trace.sites if name.startswith("0."))
    return [name for name in names if name not in ("output", "added")]


def _is_gate(site: str) -> bool:
    """Whether it lies between 0 and 1."""
    return site.endswith("_gate") or site == "keep"


def _painted(scene: Scene) -> str:
    sites = unit_sites(scene)
    return scene.place.site if scene.place.site in sites else "cell" if "cell" in sites else "state"


class RankUnits(Query[list[Ranking]], frozen=True):
    """Of the unedited model, so that silencing a unit does not move it in the list."""

    def answer(self, reader: Reader) -> list[Ranking]:
        return rank_units(reader.edited(()))


def _ranking(scene: Scene) -> Ranking:
    found = scene.ask(RankUnits())
    return found[scene.layer] if found else []


def _index(scene: Scene, site: str, unit: int) -> int:
    """A state-space model has one step size for each group of units."""
    return unit * scene.site(site).shape[-1] // scene.site("state").shape[-1]


def unit_series(scene: Scene, site: str, unit: int, layer: int | None = None) -> Floats:
    return scene.site(site, layer)[:, _index(scene, site, unit)]


def _rank(scene: Scene, ranking: Ranking) -> int:
    units = [unit for unit, _steadiness in ranking]
    return units.index(scene.place.unit) if scene.place.unit in units else scene.row(len(units))


def _answer(scene: Scene, unit: int) -> str:
    site = "cell" if scene.trace.has("cell") else "state"
    values = unit_series(scene, site, unit)
    figures = {"before": values[scene.at - 1] if scene.at else 0, "now": values[scene.at]}
    message = _("At “{token}”, unit {unit} goes from {before:.2f} to {now:.2f}.")
    if keeps := next(filter(scene.trace.has, ("forget_gate", "keep")), None):
        figures["kept"] = percent(unit_series(scene, keeps, unit)[scene.at])
        message = _(
            "At “{token}”, unit {unit} keeps {kept} of its memory, "
            "and goes from {before:.2f} to {now:.2f}."
        )
    return message.format(token=scene.word(scene.at), unit=unit + 1, **figures)


class Gates(View):
    title = later("Gates")
    needs = "state"
    keys = {
        "↑↓": later("unit"),
        ", .": later("paint"),
        "x": later("silence"),
        "g": later("hold"),
        "[ ]": later("layer"),
    }

    def hints(self, scene: Scene) -> dict[str, str]:
        sites, layers = unit_sites(scene), scene.config.layers
        useless = [", .", "g"] * (len(sites) == 1) + ["[ ]"] * (layers == 1)
        return {key: does for key, does in super().hints(scene).items() if key not in useless}

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        if not (ranking := _ranking(scene)):
            return working()
        rank, painted = _rank(scene, ranking), _painted(scene)
        unit = ranking[rank][0]
        lines = [[(_answer(scene, unit), "bold")], [(_(family_of(scene.family).formula), "dim")]]
        shown = window(len(scene.trace), scene.at, (width - 14) // CELL)

        def shades(site: str, unit: int) -> Callable[[int], str]:
            values = unit_series(scene, site, unit)
            strengths = abs(values) / (1 if _is_gate(site) else max(float(abs(values).max()), 1e-9))
            return lambda at: heat(scene.family if values[at] >= 0 else "rose", strengths[at])

        def row(site: str, unit: int) -> Line:
            values, shade = unit_series(scene, site, unit), shades(site, unit)
            return [span for at in shown for span in right(f"{values[at]:.2f}", CELL, shade(at))]

        lines += sentence(scene, width, text_rows(height), shades(painted, unit))
        title = _("unit {layer}.{unit}", layer=scene.layer + 1, unit=unit + 1)
        header = left(title, 14, f"bold {scene.family}")
        for at in shown:
            style = "bold reverse" * (at == scene.at)
            header += [(" ", ""), *right(scene.label(at), CELL - 1, style)]
        lines.append(header)
        for name in unit_sites(scene):
            label = f"{'▸' if name == painted else ' '} {site_label(name)}"
            if scene.site(name).shape != scene.site("state").shape:  # it is shared by a group
                label += f" {scene.layer + 1}.{_index(scene, name, unit) + 1}"
            style = "bold" if name == painted else "dim"
            lines.append([*left(label, 14, style), *row(name, unit)])
        title = _("All units, the strong and steady first (1.00 would never change)")
        lines.append(rule(title, width))
        listed = window(len(ranking), rank, min(MOST_UNITS, height - len(lines)))
        for other, steady in (ranking[n] for n in listed):
            style = "bold reverse" if other == unit else "dim"
            lines.append([*left(f"{other + 1:>4} ({steady:.2f})", 14, style), *row(painted, other)])
        return lines

    def values(self, scene: Scene) -> object:
        sites, layers = unit_sites(scene), range(scene.config.layers)
        at_token = [{s: scene.site(s, n)[scene.at].tolist() for s in sites} for n in layers]
        return {"at_token": at_token, "ranking": _ranking(scene)}

    def press(self, scene: Scene, key: str) -> Action:
        ranking, sites, painted = _ranking(scene), unit_sites(scene), _painted(scene)
        if key in DOWN:
            rank = _rank(scene, ranking) if ranking else scene.place.item
            units = scene.site("state").shape[-1]
            return scene.moved(item=clamp(rank + DOWN[key], units), unit=None)
        if key in PARTS:
            return scene.moved(site=sites[(sites.index(painted) + PARTS[key]) % len(sites)])
        if key in ("x", "g") and ranking:
            unit = ranking[_rank(scene, ranking)][0]
            gate = next(filter(_is_gate, [painted, *sites]), None)
            if key == "x" or not gate:
                return Edit("hold", scene.layer, unit) if key == "x" else None
            # Hold the gate open; then shut; then let it go.
            opened = Edit("hold", scene.layer, _index(scene, gate, unit), 1.0, gate)
            shut = Edit("hold", scene.layer, opened.index, 0.0, gate)
            return shut if opened in scene.edits or shut in scene.edits else opened
        return super().press(scene, key)
