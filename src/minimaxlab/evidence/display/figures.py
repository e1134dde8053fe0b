"""The house plot style: Okabe–Ito colours on an opaque white background, legible in either theme."""

__lazy_modules__ = ["matplotlib.axes", "matplotlib.figure", "matplotlib.style"]

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from minimaxlab.evidence import formatting
from minimaxlab.evidence.display.figure_output import display_figure
from minimaxlab.evidence.display.raster import rasterise_figure
from minimaxlab.evidence.estimates import Estimate

BLUE, RED, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, GREY = "#E69F00", "#56B4E9", "#555555"
PAGE_WIDTH, PANEL_WIDTH = 7.4, 5  # inches; a wider panel would be unreadable on a phone
MAX_FRAMES = 9  # a slider's frames may add 1 MB to its page


def figure(
    columns: int = 1, rows: int = 1, *, height: float = 3.3, **options: bool
) -> tuple[Figure, Any]:
    """A figure that fits the page, and its axes.

    Matplotlib's settings are reset to the house style, whatever a matplotlibrc says.

    Parameters
    ----------
    columns, rows : int
        The grid of panels. On a phone they are stacked.
    height : float
        Of each row, in inches.
    **options
        Passed to `Figure.subplots`.

    Examples
    --------
    >>> canvas, (left, right) = figure(2, sharey=True)
    >>> len(canvas.axes)
    2
    """
    matplotlib.style.use(["default", Path(__file__).with_name("house.mplstyle")])
    canvas = Figure(figsize=(PAGE_WIDTH if columns > 1 else PANEL_WIDTH, height * rows))
    axes = canvas.subplots(rows, columns, **options)  # type: ignore[call-overload]
    for panel in canvas.axes:  # once stacked, each panel needs its own scales
        panel.tick_params(labelleft=True, labelbottom=True)
    return canvas, axes


def plot(axes: Axes, x: ArrayLike, estimates: Sequence[Estimate], **style: object) -> None:
    """Draw estimates as points, with their intervals as bars.

    Examples
    --------
    >>> from minimaxlab import evidence as ev
    >>> canvas, axes = figure()
    >>> plot(axes, [1, 2], [ev.numerical(0.5, 0.1), ev.numerical(0.25, 0.1)], color=RED)
    """
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates], dtype=float).T
    bars = np.nan_to_num(np.abs([value - low, high - value]), posinf=0)
    options: dict[str, Any] = {"marker": "o", "linestyle": "none", "elinewidth": 1} | style
    axes.errorbar(x, value, yerr=bars, **options)


def show(figure: Figure, *, caption: str, alt: str) -> None:
    """Show a figure, one to a cell.

    Parameters
    ----------
    caption : str
        In Markdown. HTML is shown as text.
    alt : str
        What the figure shows, in plain words.

    Examples
    --------
    >>> canvas, axes = figure()
    >>> _ = axes.plot([0, 1], [0, 1])
    >>> show(canvas, caption="The identity.", alt="A rising line.")  # doctest: +ELLIPSIS
    {...'A rising line.'}
    {...'The identity.'}
    """
    display_figure(rasterise_figure(figure), caption, alt)


def slider[Value: float](
    draw: Callable[[Value], Figure | tuple[Figure, Any]],
    values: Iterable[Value],
    *,
    label: str,
    start: Value,
    caption: str,
    alt: str,
) -> None:
    """Show a figure with a slider, in the book and in JupyterLab. Elsewhere it is a still.

    Parameters
    ----------
    draw : callable
        ``draw(value)`` returns a new figure, with the same axis limits for every value.
    values : iterable of float
        Two to nine positions of the slider.
    label : str
        The parameter's name, in plain Unicode.
    start : float
        The value of the still. It joins `values` if it is not among them.
    caption, alt : str
        As for `show`.

    Examples
    --------
    >>> def line(slope):
    ...     canvas, axes = figure()
    ...     axes.plot([0, 1], [0, slope])
    ...     axes.set(ylim=(0, 2))
    ...     return canvas
    >>> slider(line, [1, 2], label="a", start=1, caption="Slope a.", alt="A line.")  # doctest: +ELLIPSIS
    {...'A line.'}
    {...'Slope a. Shown at a = 1.'}
    """
    values_by_label = {formatting.format_number(float(value)): value for value in values}
    if not 2 <= len(values_by_label) <= MAX_FRAMES:
        raise ValueError(
            f"values must hold 2 to {MAX_FRAMES} different values; got {len(values_by_label)}"
        )
    start_label = formatting.format_number(float(start))
    values_by_label[start_label] = start

    def draw_frame(value: Value) -> Figure:
        result = draw(value)
        if result is None:
            raise TypeError(f"draw must return its figure; draw({value!r}) returned None")
        return result[0] if isinstance(result, tuple) else result

    start_figure = draw_frame(start)
    start_raster = rasterise_figure(start_figure)
    labels = sorted(values_by_label, key=values_by_label.__getitem__)
    frames = [
        None
        if text == start_label
        else rasterise_figure(_copy_layout(start_figure, draw_frame(values_by_label[text])))
        for text in labels
    ]
    display_figure(start_raster, caption, alt, {"label": label, "values": labels, "frames": frames})


def _copy_layout(source: Figure, frame: Figure) -> Figure:
    """Reuse a layout, which is half the cost of a frame and keeps the axes from moving."""
    if len(frame.axes) == len(source.axes):
        frame.set_layout_engine("none")
        for panel, source_panel in zip(frame.axes, source.axes, strict=True):
            panel.set_position(source_panel.get_position(original=True))
    return frame
