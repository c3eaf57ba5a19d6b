"""Gates: one unit of a recurrent model, token by token."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lmcore.inspection.activations import rank_units
from lmcore.inspection.edits import Edit, site_label
from lmcore.inspection.trace import Trace
from lmcore.language import _, later
from lmcore.models.protocol import Floats
from lmcore.models.registry import family_of
from lmplay.drawing.lines import Line, left, right, rule, window
from lmplay.drawing.theme import heat
from lmplay.pages.inspect.view import DOWN, PARTS, Scene, View, clamp, sentence, text_rows, working
from lmplay.state.session import Place

CELL = 7
MOST_UNITS = 16  # listed at once; more would slow a step


def _sites(scene: Scene) -> list[str]:
    """All that a layer passes through the tap, in the order of its arithmetic."""
    return [name[2:] for name in scene.trace.sites if name.startswith("0.") and name != "0.output"]


def _is_gate(site: str) -> bool:
    """Whether it lies between 0 and 1."""
    return site.endswith("_gate") or site == "keep"


def _painted(scene: Scene) -> str:
    sites = _sites(scene)
    return scene.place.site if scene.place.site in sites else "cell" if "cell" in sites else "state"


def _ranking(scene: Scene) -> list[tuple[int, float]] | None:
    found = scene.need("units", None, lambda reader: [rank_units(reader.edited(()))])
    return found and found[scene.layer]


def _index(scene: Scene, site: str, unit: int) -> int:
    """A state-space model has one step size for each group of units."""
    return unit * scene.site(site).shape[-1] // scene.site("state").shape[-1]


def _series(scene: Scene, site: str, unit: int) -> Floats:
    return scene.site(site)[:, _index(scene, site, unit)]


class Gates(View):
    name = "gates"
    title = later("Gates")
    keys = {
        "↑↓": later("unit"),
        ", .": later("paint"),
        "x": later("silence"),
        "g": later("hold"),
        "[ ]": later("layer"),
    }

    def fits(self, trace: Trace) -> bool:
        return trace.has("state")

    def hints(self, scene: Scene) -> dict[str, str]:
        sites, layers = _sites(scene), scene.trace.config.layers
        useless = [", .", "g"] * (len(sites) == 1) + ["[ ]"] * (layers == 1)
        return {key: does for key, does in super().hints(scene).items() if key not in useless}

    def draw(self, scene: Scene, width: int, height: int) -> list[Line]:
        lines: list[Line] = [[(_(family_of(scene.family).formula), "dim")]]
        if not (ranking := _ranking(scene)):
            return lines + working()
        rank, painted = clamp(scene.place.item, len(ranking)), _painted(scene)
        unit = ranking[rank][0]
        shown = window(len(scene.trace), scene.at, (width - 14) // CELL)

        def shades(site: str, unit: int) -> Callable[[int], str]:
            values = _series(scene, site, unit)
            strengths = values if _is_gate(site) else values / max(np.abs(values).max(), 1e-9)
            return lambda at: heat(scene.family if values[at] >= 0 else "rose", abs(strengths[at]))

        def row(site: str, unit: int) -> Line:
            values, shade = _series(scene, site, unit), shades(site, unit)
            return [span for at in shown for span in right(f"{values[at]:.2f}", CELL, shade(at))]

        lines += sentence(scene, width, text_rows(height), shades(painted, unit))
        header = left(
            _("unit {layer}.{unit}", layer=scene.layer + 1, unit=unit + 1),
            14,
            f"bold {scene.family}",
        )
        for at in shown:
            header += [
                (" ", ""),
                *right(scene.label(at), CELL - 1, "bold reverse" * (at == scene.at)),
            ]
        lines.append(header)
        for name in _sites(scene):
            label = f"{'▸' if name == painted else ' '} {site_label(name)}"
            if scene.site(name).shape != scene.site("state").shape:  # it is shared by a group
                label += f" {scene.layer + 1}.{_index(scene, name, unit) + 1}"
            style = "bold" if name == painted else "dim"
            lines.append([*left(label, 14, style), *row(name, unit)])
        title = _("Units worth a look: strong and steady over the built-in stories")
        lines.append(rule(title, width))
        listed = window(len(ranking), rank, min(MOST_UNITS, height - len(lines)))
        for other, steady in (ranking[n] for n in listed):
            style = "bold reverse" if other == unit else "dim"
            lines.append([*left(f"{other + 1:>4} ({steady:.2f})", 14, style), *row(painted, other)])
        return lines

    def values(self, scene: Scene) -> Any:
        layers = range(scene.trace.config.layers)
        return {
            "at_token": [
                {s: scene.site(s, n)[scene.at].tolist() for s in _sites(scene)} for n in layers
            ],
            "ranking": _ranking(scene),
        }

    def press(self, scene: Scene, key: str) -> Place | Edit | None:
        ranking, sites, painted = _ranking(scene), _sites(scene), _painted(scene)
        if key in DOWN:
            return scene.moved(
                item=clamp(scene.place.item + DOWN[key], scene.site("state").shape[-1])
            )
        if key in PARTS:
            return scene.moved(site=sites[(sites.index(painted) + PARTS[key]) % len(sites)])
        if key in ("x", "g") and ranking:
            unit = ranking[clamp(scene.place.item, len(ranking))][0]
            gate = next(filter(_is_gate, [painted, *sites]), None)
            if key == "x" or not gate:
                return Edit("hold", scene.layer, unit) if key == "x" else None
            # Hold the gate open; then shut; then let it go.
            opened = Edit("hold", scene.layer, _index(scene, gate, unit), 1.0, gate)
            shut = Edit("hold", scene.layer, opened.index, 0.0, gate)
            return shut if opened in scene.edits or shut in scene.edits else opened
        return super().press(scene, key)
