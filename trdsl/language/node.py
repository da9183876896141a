"""What every node of a rule's tree can do: compare, hash, print, and walk.

Nodes never change, so each keeps its hash, text and descendants once they have been asked for.
"""

from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import chain
from operator import attrgetter, is_not
from typing import Any, Literal, NamedTuple, Self, TypeVar, get_args, get_origin

import attrs

from trdsl.language.spans import Span

_Result = TypeVar("_Result")


@attrs.frozen(slots=False, repr=False, eq=False)
class Node:
    span: Span | None = attrs.field(default=None, eq=False, kw_only=True)

    def __str__(self) -> str:
        text: str | None = self.__dict__.get("_text")
        if text is None:
            text = self.__dict__["_text"] = _LAYOUTS[type(self)].show(self)
        return text

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    # Written once here, since having attrs write them for each class slows every start.
    def __eq__(self, other: object) -> bool:
        if type(self) is not type(other):
            return False
        compared = _LAYOUTS[type(self)].compared
        return self is other or compared(self) == compared(other)

    def __hash__(self) -> int:
        found: int | None = self.__dict__.get("_hash")
        if found is None:
            found = self.__dict__["_hash"] = hash(_LAYOUTS[type(self)].compared(self))
        return found

    def __getstate__(self) -> dict[str, Any]:
        """Only the fields, since a hash holds in one process alone."""
        return {name: value for name, value in self.__dict__.items() if name[0] != "_"}

    def once(self, analysis: Callable[[Self], _Result]) -> _Result:
        """`analysis(self)`, worked out once. It must not read a rule's preamble."""
        results: dict[object, _Result] = self.__dict__.setdefault("_results", {})
        if analysis not in results:
            results[analysis] = analysis(self)
        return results[analysis]

    def children(self) -> Iterator["Node"]:
        for name in _LAYOUTS[type(self)].branches:
            part = getattr(self, name)
            yield from part if isinstance(part, tuple) else filter(None, (part,))

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the order in which they are written."""
        below = self.__dict__.get("_below")
        if below is None:
            _gather(self, below := [])
            self.__dict__["_below"] = below
        return chain((self,), below)

    def rebuilt(self, change: Callable[[Any], Any]) -> Self:
        """With `change` applied to each child. It is this very node if none changes."""
        parts: dict[str, Any] = {}
        for name in _LAYOUTS[type(self)].branches:
            part = getattr(self, name)
            if isinstance(part, tuple):
                items = tuple(map(change, part))
                if any(map(is_not, items, part)):
                    parts[name] = items
            elif part is not None and (item := change(part)) is not part:
                parts[name] = item
        return attrs.evolve(self, **parts) if parts else self


def _gather(node: Node, found: list[Node]) -> None:
    fields = node.__dict__
    if "_below" in fields:
        found += fields["_below"]
        return
    for name in _LAYOUTS[type(node)].branches:
        part = fields[name]
        if type(part) is tuple:
            for item in part:
                found.append(item)
                _gather(item, found)
        elif part is not None:
            found.append(part)
            _gather(part, found)


class _Layout(NamedTuple):
    compared: Callable[[Any], object]
    # The names of the fields that hold other nodes.
    branches: tuple[str, ...]
    show: Callable[[Any], str]


class _Layouts(dict[type[Node], _Layout]):
    def __missing__(self, kind: type[Node]) -> _Layout:
        from trdsl.language.printer import printer_of

        fields = {field.name: field.type for field in attrs.fields(kind) if field.eq}
        branches = tuple(name for name, hint in fields.items() if not _is_leaf(hint))
        self[kind] = _Layout(attrgetter("__class__", *fields), branches, printer_of(kind))
        return self[kind]


_LAYOUTS = _Layouts()


def _is_leaf(hint: Any) -> bool:
    """Whether a field of that type, which may be optional, holds no node."""
    kinds = hint, *get_args(hint)
    return any(kind in (str, bool, Decimal) or get_origin(kind) is Literal for kind in kinds)
