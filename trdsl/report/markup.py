"""HTML and SVG as element trees, so that users' text can only ever be text."""

from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from trdsl.errors import printable

__all__ = ["Element", "asset", "html", "label", "svg", "tag"]


def tag(name: str, /, *children: Element | str | None, **attributes: str | float | None) -> Element:
    """A name such as `rect.bar.head` gives classes too. In a keyword, `_` stands for `-`."""
    name, *classes = name.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for key, value in attributes.items():
        if value is not None:
            text = printable(value) if isinstance(value, str) else f"{round(value, 1):g}"
            element.set(key.replace("_", "-"), text)
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + printable(child)
        elif child:
            element.text = (element.text or "") + printable(child)
    return element


def svg(width: float, height: float, *children: Element | None) -> Element:
    return tag("svg", *children, viewBox=f"0 0 {width:.0f} {height:.0f}", width=round(width))


def label(kind: str, text: str, x: float, y: float, room: int = 200) -> Element:
    """SVG text of at most `room` characters, with the whole as its tooltip if it is cut."""
    shown = (text[: room - 1] + "…", tag("title", text)) if len(text) > room else (text,)
    return tag("text" + kind, *shown, x=round(x), y=round(y))


def asset(name: str, kind: str) -> Element:
    """One of this package's own files, as a `style` or `script` element."""
    element = Element(kind)
    element.text = files("trdsl.report").joinpath(name).read_text(encoding="utf-8")
    return element


def html(element: Element) -> str:
    return tostring(element, encoding="unicode", method="html")
