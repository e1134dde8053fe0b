"""A rasterised figure, its slider and its caption, as notebook outputs."""

from html import escape
from typing import Any, TypedDict

from minimaxlab.evidence.display.markdown import escape_html
from minimaxlab.evidence.display.outputs import METADATA_KEY
from minimaxlab.evidence.display.raster import Raster

SELECT_FRAME = (
    "[...this.previousElementSibling.children]"
    ".forEach((frame, index) => (frame.hidden = index != this.value))"
)


class Slider(TypedDict):
    """The frame at the start value is None, so that the still is not stored twice."""

    label: str
    values: list[str]
    frames: list[Raster | None]


def display_figure(
    start_raster: Raster, caption: str, alt: str, slider: Slider | None = None
) -> None:
    from IPython import get_ipython  # the mathematics must import without Jupyter
    from IPython.display import display

    bundle, note = {"image/png": start_raster["png"], "text/plain": alt}, ""
    parts: dict[str, Any] = {name: value for name, value in start_raster.items() if name != "png"}
    if slider:
        parts["slider"] = slider
        if "__session__" in getattr(get_ipython(), "user_ns", {}):  # a Jupyter server sets it
            bundle["text/html"] = _format_slider(start_raster, slider, alt)
        else:
            note = (
                f" Shown at {slider['label']} = {slider['values'][slider['frames'].index(None)]}."
            )
    metadata = {"image/png": {"width": start_raster["size"][0]}, METADATA_KEY: {"figure": parts}}
    display(bundle, raw=True, metadata=metadata)
    display(
        {"text/markdown": escape_html(caption + note), "text/plain": caption + note},
        raw=True,
        metadata={METADATA_KEY: {"caption": escape_html(caption)}},
    )


def _format_slider(start_raster: Raster, slider: Slider, alt: str) -> str:
    frames = "".join(
        f"<div{' hidden' if frame else ''}>"
        f'<img src="data:image/png;base64,{(frame or start_raster)["png"]}"'
        f' width="{start_raster["size"][0]}" alt="{escape(alt)}"><br>'
        f"{escape(slider['label'])} = {value}</div>"
        for value, frame in zip(slider["values"], slider["frames"], strict=True)
    )
    return (
        f'<div>{frames}</div><input type="range" max="{len(slider["frames"]) - 1}"'
        f' value="{slider["frames"].index(None)}" aria-label="{escape(slider["label"])}"'
        f' oninput="{escape(SELECT_FRAME)}">'
    )
