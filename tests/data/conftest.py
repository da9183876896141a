import logging

import numpy as np
import pytest

import trdsl
from trdsl.data.records import ONGOING


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes text or bytes to a file in the working directory, and gives its name."""
    monkeypatch.chdir(tmp_path)

    def to_file(content, name="log.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return to_file


@pytest.fixture
def listing():
    """Each name's records as (entity, start[, end][, value]), with times as they are printed."""

    def of(data):
        def record(records, i):
            cells = [data.entities[records.entity[i]], data.clock.format(records.start[i])]
            if records.end is not None:
                ongoing = records.end[i] == ONGOING
                cells.append("ongoing" if ongoing else data.clock.format(records.end[i]))
            if records.value is not None:
                cells.append(None if np.isnan(records.value[i]) else records.value[i])
            return tuple(cells)

        names = (*data.events, *data.series)
        return {name: [record(data[name], i) for i in range(len(data[name]))] for name in names}

    return of


@pytest.fixture
def read(write, listing):
    return lambda content, name="log.csv", **options: listing(
        trdsl.load(write(content, name), **options)
    )


@pytest.fixture
def refusal(write):
    """The message with which loading that content stops."""

    def of(content, name="log.csv", **options):
        with pytest.raises(trdsl.TrdslError) as caught:
            trdsl.load(write(content, name), **options)
        return str(caught.value)

    return of


@pytest.fixture
def said(caplog):
    caplog.set_level(logging.INFO, "trdsl")
    return lambda: caplog.text


@pytest.fixture
def small_batches(monkeypatch):
    """Files of a few lines then take the path of large ones."""
    from trdsl.data.readers import delimited, text

    monkeypatch.setattr(delimited, "blocks", lambda source, size: text.blocks(source, 32))
    monkeypatch.setattr(delimited, "LONG_FILE", 0)
    monkeypatch.setattr("trdsl.data.frames.BATCH_ROWS", 3)
