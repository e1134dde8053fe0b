"""Figures, against the pixels that they send to the notebook."""

import base64
import io

import matplotlib
import numpy as np
import pytest
from PIL import Image

from minimaxlab.evidence.display import figures


@pytest.fixture
def displayed(monkeypatch):
    outputs = []

    def display(bundle, raw, metadata):
        outputs.append((bundle, metadata))

    monkeypatch.setattr("IPython.display.display", display)
    return outputs


def decode_pixels(png):
    return np.array(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"))


def draw_line(slope):
    figure, axes = figures.figure(height=1)
    axes.plot([0, 1], [0, slope])
    axes.set(ylim=(0, 3), xticks=[], yticks=[])
    return figure


def test_a_matplotlibrc_changes_no_pixel(displayed):
    figures.show(draw_line(1), caption="", alt="")
    with matplotlib.rc_context({"axes.facecolor": "red", "lines.linestyle": ":", "figure.dpi": 9}):
        figures.show(draw_line(1), caption="", alt="")
    assert displayed[0] == displayed[2]


def test_boxes_cover_every_drawn_pixel_and_panels_are_disjoint(displayed):
    figure, (left, right) = figures.figure(2, height=2, sharey=True)
    left.plot([0, 1], label="rising")
    right.plot([1, 0], label="falling", color=figures.RED)
    right.twinx().set(ylabel="a second scale")
    figure.legend(loc="outside lower center", ncols=2, title="lines")
    figures.show(figure, caption="", alt="")
    bundle, metadata = displayed[0]
    boxes, image = metadata["minimaxlab"]["figure"], decode_pixels(bundle["image/png"])

    first, second = boxes["panels"]
    assert first[0] + first[2] <= second[0]
    assert len(boxes["keys"]) == 3
    for box in boxes["panels"] + boxes["keys"]:
        x, y, width, height = (round(n * image.shape[1] / boxes["size"][0]) for n in box)
        image[y : y + height, x : x + width] = 255
    assert image.min() > 240


@pytest.mark.parametrize(("start", "values"), [(2, ["1", "2"]), (1.5, ["1", "1.5", "2"])])
def test_a_sliders_frames_are_the_figures_shown_singly(displayed, start, values):
    figures.slider(draw_line, np.array([2.0, 1.0]), label="a", start=start, caption="", alt="")
    still, metadata = displayed[0]
    slider = metadata["minimaxlab"]["figure"]["slider"]
    assert slider["values"] == values
    for value, frame in zip(values, slider["frames"], strict=True):
        figures.show(draw_line(float(value)), caption="", alt="")
        assert (frame is None) == (float(value) == start)
        assert (frame["png"] if frame else still["image/png"]) == displayed[-2][0]["image/png"]


@pytest.mark.parametrize("values", [[1, 1], range(10)])
def test_a_slider_refuses_too_few_or_too_many_values(values):
    with pytest.raises(ValueError, match="2 to 9 different values"):
        figures.slider(draw_line, values, label="a", start=1, caption="", alt="")
