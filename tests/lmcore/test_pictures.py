"""Attention over clips, and reading pictures."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from lmcore import api
from lmcore.errors import LmError
from lmcore.inspection.sight import scores_a_layer
from lmcore.text import pictures
from lmcore.text.clips import SHAPES, WAYS, draw_clip
from lmcore.text.pictures import PixelTokenizer, as_tokens

UNSEEN = [(f"{shape} {way} {n}", way) for shape, way, n in product(SHAPES, WAYS, range(500, 503))]
COLOUR = PixelTokenizer(b"[1, 8, 3]")


def test_a_clip_moves_the_way_that_it_says():
    for description, way in UNSEEN:
        first, second, *_ = draw_clip(description)
        steps = [np.multiply(WAYS[way], speed) for speed in (1, 2)]
        assert any((np.roll(first, step, (0, 1)) == second).all() for step in steps)
    assert_array_equal(draw_clip("圆环向左"), draw_clip("A RING, going left."))
    assert draw_clip("ring") is draw_clip("photos/ring left") is draw_clip("ring-left.png") is None


def test_it_tells_the_way_and_without_time_it_cannot_tell_a_clip_from_its_reverse():
    model = api.load("demo/timesformer")
    assert np.mean([api.classify(model, clip)[0].label == way for clip, way in UNSEEN]) > 0.95
    silenced, clips = model.edited((api.Edit("silence_time"),)), [draw_clip(c) for c, _ in UNSEEN]

    def chances(reader, order):
        return reader.model.classify([as_tokens(clip[::order]) for clip in clips], reader.tap)

    assert_allclose(chances(silenced, 1), chances(silenced, -1), atol=1e-4)
    assert (chances(model, 1).argmax(axis=1) != chances(model, -1).argmax(axis=1)).mean() > 0.95


def test_the_stated_costs_are_the_sizes_of_the_real_matrices():
    joint = api.train("builtin:clips", name="j", family="vit", steps=1, shape={"frames": "joint"})
    one, other = (api.sight(model, "ring up") for model in (api.load("demo/timesformer"), joint))
    sizes = one.space[0, :, 0].size + one.time[0, :, 0].size, other.space[0, :, 0].size
    assert sizes == scores_a_layer(4, 16) == (1280, 4096)
    for looks in one.looks(2), other.looks(2, 5):
        assert_allclose(looks.space.sum(axis=(2, 3)), 1, atol=1e-5)


def test_a_picture_as_people_save_it_gives_the_same_pixels():
    grey = np.arange(64, dtype=np.uint8).reshape(8, 8) * 4
    plain, turned = Image.fromarray(grey), Image.Exif()
    turned[0x0112] = 3  # a phone's note that it was held upside down
    plain.convert("RGB").save("a.bmp")
    plain.convert("RGBA").save("b c.PNG")
    plain.save("d.gif")
    plain.rotate(180).save("e.png", exif=turned)
    Image.fromarray(grey.astype(np.uint16) * 257).save("f.png")
    for name in "a.bmp", "'b c.PNG' ", "d.gif", "e.png", "f.png":
        assert_array_equal(COLOUR.pixels(name)[0], np.dstack([grey] * 3))


def test_a_bad_picture_names_its_cause_and_a_class_opens_no_file(monkeypatch, tmp_path):
    Image.new("RGB", (9, 9)).save("a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:45])
    (tmp_path / "notes.txt").write_text("hello")
    monkeypatch.setattr(pictures, "MAX_PIXELS", 81)
    Image.new("RGB", (10, 9)).save("large.png")
    causes = {"cut.png": "cannot read", "notes.txt": "cannot read", "large.png": "over 81 pixels"}
    for name, cause in (causes | {"": "type a picture's", "x" * 900: "type a picture's"}).items():
        with pytest.raises(LmError, match=cause):
            COLOUR.pixels(name)
    monkeypatch.setattr(pictures, "may_open_files", False)
    with pytest.raises(LmError, match="type a picture's"):
        COLOUR.pixels("a.png")
