"""A figure drawn once as a small PNG, with the boxes by which a phone stacks its panels."""

__lazy_modules__ = [
    "PIL",
    "matplotlib.backends.backend_agg",
    "matplotlib.figure",
    "matplotlib.legend",
    "matplotlib.transforms",
]

import base64
import io
from collections.abc import Iterator
from typing import TypedDict

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.transforms import Bbox, BboxBase
from PIL import Image

PAGE_DPI = 100  # CSS pixels to the inch
MARGIN = 4  # pixels of the image kept around each box


class Raster(TypedDict):
    """A PNG in base64. Boxes are left, top, width and height, in CSS pixels as `size` is."""

    png: str
    size: list[int]
    panels: list[list[int]]
    keys: list[list[int]]


def rasterise_figure(figure: Figure) -> Raster:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]  # `savefig` would draw it twice
    image = Image.frombytes("RGBA", canvas.get_width_height(), canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    file = io.BytesIO()
    image.convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(file, format="png")

    def convert_to_css_box(box: BboxBase) -> list[int]:
        edges = box.x0, figure.bbox.height - box.y1, box.width, box.height
        return [round(length * PAGE_DPI / figure.dpi) for length in edges]

    keys = [box for legend in figure.legends for box in _find_legend_boxes(legend)]
    panels = _find_panel_boxes(figure) if keys or len(figure.axes) > 1 else []
    return {
        "png": base64.b64encode(file.getvalue()).decode(),
        "size": convert_to_css_box(figure.bbox)[2:],
        "panels": [convert_to_css_box(box) for box in panels],
        "keys": [convert_to_css_box(box) for box in keys],
    }


def _find_panel_boxes(figure: Figure) -> list[Bbox]:
    """Each panel with its labels. Those that overlap, as twin axes do, stay together."""
    panels: list[Bbox] = []
    for artist in [*figure.texts, *figure.axes]:
        if (box := artist.get_tightbbox()) is not None:
            overlapping_panels = [panel for panel in panels if panel.overlaps(box)]
            panels = [panel for panel in panels if panel not in overlapping_panels]
            panels.append(Bbox.union([box, *overlapping_panels]))
    return [panel.padded(MARGIN) for panel in panels]


def _find_legend_boxes(legend: Legend) -> Iterator[Bbox]:
    """The title of a legend that the panels share, and each of its labels with its handle."""
    if legend.get_title().get_text():
        yield legend.get_title().get_window_extent().padded(MARGIN)
    for text in legend.get_texts():
        box = text.get_window_extent().padded(MARGIN)
        em = float(text.get_fontsize()) * legend.figure.dpi / 72
        handle_width = (legend.handlelength + legend.handletextpad) * em
        yield Bbox.from_extents(box.x0 - handle_width, box.y0, box.x1, box.y1)
