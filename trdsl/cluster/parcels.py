"""Copying a closure to another process, and results back, without losing who is who.

Both processes keep a list of objects, in which the same place holds an object and its copy. What
is on the list travels as its place. So the data is never sent, and an object that a result
mentions comes home as the original, which matters to those that compare by identity.
"""

import functools
import io
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import cloudpickle

_LARGE_BYTES = 1 << 16
_LOCKS = {type(make()): make for make in (threading.Lock, threading.RLock)}
_CACHE = type(functools.cache(id))


@attrs.frozen
class Parcel:
    """Large arrays are beside the pickle, so that the copies in one process share them."""

    pickled: bytes
    arrays: list[bytearray]


class Known:
    """The objects that both processes have."""

    def __init__(self, objects: Sequence[object], earlier: "Known | None" = None) -> None:
        self.objects, self._earlier = objects, earlier
        self._first: int = earlier._first + len(earlier.objects) if earlier else 0

    def pack(self, value: object) -> tuple[Parcel, "Known"]:
        """The parcel, and what both know once it is opened."""
        file, arrays = io.BytesIO(), list[bytearray]()

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if small := buffer.raw().nbytes < _LARGE_BYTES:
                return small
            arrays.append(bytearray(buffer.raw()))
            return False

        packer = _Packer(file, protocol=5, buffer_callback=stays_inside)
        packer.known, packer.met = self, []
        packer.dump(value)
        met, packer.met = packer.met, []
        packer.dump(met)
        return Parcel(file.getvalue(), arrays), Known(met, self)

    def unpack(self, parcel: Parcel) -> tuple[Any, "Known"]:
        opener = _Opener(io.BytesIO(parcel.pickled), buffers=parcel.arrays)
        opener.known = self
        return opener.load(), Known(opener.load(), self)

    def place(self, value: object) -> int | None:
        if (place := self._places.get(id(value))) is not None or not self._earlier:
            return place
        return self._earlier.place(value)

    def at(self, place: int) -> object:
        if self._earlier and place < self._first:
            return self._earlier.at(place)
        return self.objects[place - self._first]

    @functools.cached_property
    def _places(self) -> dict[int, int]:
        return {id(each): place for place, each in enumerate(self.objects, self._first)}


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    known: Known
    met: list[object]

    def reducer_override(self, value: Any) -> Any:
        """Called once for each object but plain numbers, strings and containers."""
        if value is _at:
            return NotImplemented
        if (place := self.known.place(value)) is not None:
            return _at, (place,)
        self.met.append(value)
        if (kind := type(value)) in _LOCKS:
            return _LOCKS[kind], ()
        if kind is _CACHE and not _has_a_name(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


class _Opener(pickle.Unpickler):
    known: Known

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.known.at if found is _at else found


def _at(place: int) -> object:
    raise AssertionError("a parcel is opened with Known.unpack")


def _has_a_name(cache: Any) -> bool:
    module = None if cache.__module__ == "__main__" else sys.modules.get(cache.__module__)
    return getattr(module, getattr(cache, "__qualname__", ""), None) is cache


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
