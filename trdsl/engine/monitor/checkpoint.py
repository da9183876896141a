"""A monitor's state as one JSON file. `docs/watch.md` describes the format."""

import base64
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from trdsl.data.roles import Roles
from trdsl.engine.monitor.reading import Reading
from trdsl.engine.monitor.setup import Setup
from trdsl.engine.monitor.tracker import Tracker
from trdsl.errors import TrdslError
from trdsl.files import write_atomically
from trdsl.language.parser import parse

FORMAT, VERSION = "trdsl checkpoint", 1

State = dict[str, Any]


def write(path: str | os.PathLike[str], setup: Setup, state: State) -> None:
    body = json.dumps({"rules": str(setup.rules), "settings": setup.settings(), **state})
    head = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _digest(body)})
    write_atomically(path, f'{head[:-1]}, "state": {body}}}\n')


def read(path: str | os.PathLike[str], setup: Setup) -> State | None:
    """The state that the file holds, unless it is missing or empty."""
    afresh = "pass another --checkpoint, or delete this one to start afresh"
    try:
        if not (content := Path(path).read_bytes()):
            return None
        document = json.loads(content)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise TrdslError(f"{path}: cannot read it: {error.strerror}") from None
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise TrdslError(f"{path}: this is not a checkpoint, or it is damaged; pass another file")
    if document.get("version") != VERSION:
        raise TrdslError(
            f"{path}: the checkpoint has version {document.get('version')!r}, and this trdsl "
            f"reads version {VERSION}; upgrade trdsl"
        )
    if document.get("sha256") != _digest(json.dumps(document.get("state"))):
        raise TrdslError(f"{path}: the checkpoint is damaged; {afresh}")
    state: State = document["state"]
    if parse(state["rules"]) != setup.rules:
        raise TrdslError(f"{path}: the checkpoint is from other rules; {afresh}")
    saved, settings = state["settings"], setup.settings()
    for option in sorted(saved.keys() | settings.keys()):
        if saved.get(option) != settings.get(option):
            raise TrdslError(f"{path}: the checkpoint was made with another {option}; {afresh}")
    return state


def state_of(reading: Reading, tracker: Tracker) -> State:
    state: State = {"bad": reading.bad.count, "late": tracker.pace.late.count}
    if not reading.readings:
        return state
    layout, names, buffer = reading.layout, tracker.names, tracker.buffer
    slots = np.arange(len(buffer))
    return state | {
        "reading": {
            "columns": layout.columns,
            "keyed": layout.keyed,
            "roles": {role: list(columns) for role, columns in attrs.asdict(layout.roles).items()},
            "times": reading.readings,
            "dated": reading.dated,
            "offsets": reading.local.changes,
            "kinds": reading.kinds,
            "marks": reading.marks,
            "attached": sorted(reading.recorder.attached),
        },
        "pace": tracker.pace.state(),
        "sources": list(names.codes),
        "names": {kind: sorted(getattr(names, kind)) for kind in ("seen", "ended", "valued")},
        "entities": list(buffer.roster.slots),
        "times": {name: _packed(times[slots]) for name, times in buffer.times.items()},
        "records": {name: _packed(array) for name, array in buffer.records.get(slots).items()},
        "waiting": {name: _packed(array) for name, array in buffer.waiting.get(slots).items()},
    }


def restore(state: State, reading: Reading, tracker: Tracker) -> None:
    reading.bad.count, tracker.pace.late.count = state["bad"], state["late"]
    if "pace" not in state:
        return
    saved, buffer = state["reading"], tracker.buffer
    roles: dict[str, Any] = {role: tuple(columns) for role, columns in saved["roles"].items()}
    roles["text"] = frozenset(roles["text"])
    reading.layout.settle(saved["columns"], Roles(**roles))
    reading.layout.keyed, reading.local.changes = saved["keyed"], saved["offsets"]
    reading.readings, reading.dated, reading.kinds = saved["times"], saved["dated"], saved["kinds"]
    reading.marks, reading.recorder.attached = saved["marks"], set(saved["attached"])
    tracker.pace.restore(state["pace"])
    tracker.names.codes = {source: code for code, source in enumerate(state["sources"])}
    for kind, names in state["names"].items():
        getattr(tracker.names, kind).update(names)
    slots = buffer.admit(state["entities"], 0)
    for name, times in buffer.times.items():
        times[slots] = _unpacked(state["times"][name], times)
    for shelf, rows in ((buffer.records, state["records"]), (buffer.waiting, state["waiting"])):
        empty = shelf.get(slots[:0])
        shelf.put(slots, {name: _unpacked(rows[name], like) for name, like in empty.items()})


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _packed(array: NDArray[Any]) -> Any:
    if array.dtype == object:
        return [cell if cell == cell else None for cell in array.tolist()]
    return base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()


def _unpacked(packed: Any, like: NDArray[Any]) -> NDArray[Any]:
    if like.dtype == object:
        return np.array(packed, object)
    return np.frombuffer(base64.b64decode(packed), like.dtype.newbyteorder("<"))
