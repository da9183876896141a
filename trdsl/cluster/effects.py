"""Noticing that a function changed what it was given, which a copy of it would do in vain."""

import functools
import operator
import types
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np


def watched(work: Callable[..., Any], items: Iterable[object], but: object) -> Callable[[], bool]:
    """A test of whether the items, or the variables that `work` uses, have changed since now.

    It looks at containers, arrays and the fields of objects, and no deeper. A private field that
    is a dict or None is taken for a cache, as is a new field. The fields of `but` may change.
    """
    readers = list(_variables(work, set()))
    for value in [*(read() for read in readers), *items]:
        if value is not but:
            readers += [_constant(value), *_fields(value)]
    before = [_contents(read()) for read in readers]

    def changed() -> bool:
        for read, (parts, checksum) in zip(readers, before, strict=True):
            now, checksum_now = _contents(read())
            same = len(now) == len(parts) and all(map(operator.is_, now, parts))
            if not same or checksum != checksum_now:
                return True
        return False

    return changed


def _variables(work: Any, seen: set[int]) -> Iterator[Callable[[], Any]]:
    """A reader for each variable from outside that the function, or a closure in one, uses."""
    if id(work) in seen:
        return
    seen.add(id(work))
    if isinstance(work, functools.partial):
        yield from map(_constant, (*work.args, *work.keywords.values()))
        yield from _variables(work.func, seen)
    elif isinstance(work, types.MethodType):
        yield _constant(work.__self__)
    elif isinstance(work, types.FunctionType):
        for name in work.__globals__.keys() & work.__code__.co_names:
            yield functools.partial(work.__globals__.get, name)
        for cell in work.__closure__ or ():
            # A variable that is bound later has an empty cell.
            with suppress(ValueError):
                yield from _variables(cell.cell_contents, seen)
                yield functools.partial(getattr, cell, "cell_contents")


def _fields(value: Any) -> Iterator[Callable[[], Any]]:
    if callable(value) or isinstance(value, types.ModuleType):
        return
    declared = attrs.fields_dict(type(value)) if attrs.has(type(value)) else ()
    for name in declared or getattr(value, "__dict__", ()):
        if not (name.startswith("_") and isinstance(getattr(value, name, None), dict | None)):
            yield functools.partial(getattr, value, name, None)


def _constant(value: object) -> Callable[[], Any]:
    return lambda: value


def _contents(value: Any) -> tuple[list[object], int]:
    if isinstance(value, np.ndarray) and value.flags.writeable and not value.dtype.hasobject:
        return [value], zlib.crc32(np.ravel(value).view(np.uint8).data)
    if isinstance(value, dict):
        return [value, *value.values()], 0
    return [value, *value] if isinstance(value, list | set | deque) else [value], 0
