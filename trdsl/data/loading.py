"""`trdsl.load`: from files and tables to a dataset."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import attrs
import polars as pl

from trdsl.arrays import Ids
from trdsl.data.assembly import assemble
from trdsl.data.cells import NeedsText
from trdsl.data.collector import Collector, Part
from trdsl.data.converter import Converter
from trdsl.data.dataset import Dataset
from trdsl.data.faults import BadRows
from trdsl.data.headers import TRANSITION, matching
from trdsl.data.inputs import Given, explained, gather, stems
from trdsl.data.labels import Entities, as_text
from trdsl.data.lifecycle import note_unpaired, paired
from trdsl.data.options import Options
from trdsl.data.origin import Origin
from trdsl.data.period import Period
from trdsl.data.renaming import read_names, renamed
from trdsl.data.roles import check_named, find_roles
from trdsl.data.ticks import Scale
from trdsl.data.zones import Zones
from trdsl.errors import TrdslError, in_file, notices
from trdsl.host.reader import LINE, Table
from trdsl.parallel import ahead

BY_FILE = "file"


def load(*sources: Any, **options: Any) -> Dataset:
    """Read paths, lists of paths, and Polars, pandas or Arrow tables as one dataset.

    The keywords are the command line's data options with underscores: `time`, `event`, `entity`,
    `time_format`, `until` and so on, with `since` or `from_` for `--from`. `only` lists
    the names and columns that will be read, so that the rest take no room. `docs/data.md` has all.
    """
    return load_with(sources, Options.from_keywords(options))


def load_with(sources: Sequence[Any], chosen: Options) -> Dataset:
    with ExitStack() as cleanup:
        if not (given := gather(sources, cleanup)):
            raise TrdslError("there is nothing to load; pass a path or a table")
        windows = gather([] if chosen.sequences is None else [chosen.sequences], cleanup)
        names = labels_for(given, windows, chosen, cleanup)
        while True:
            try:
                return _Loading(chosen).run(given, windows, names)
            except NeedsText as column:
                chosen = attrs.evolve(chosen, text=(*chosen.text, str(column)))


def labels_for(
    given: Sequence[Given], windows: Sequence[Given], options: Options, cleanup: ExitStack
) -> list[dict[str, str]]:
    """What `--names` gives each source, if anything."""
    names = [read_names(source) for source in gather(options.names, cleanup)]
    if len(names) == 1:
        names = names * len(given) + [{}] * len(windows)
    if names and len(names) - len(given) not in (0, len(windows)):
        raise TrdslError(
            f"--names is given {len(names)} times for {len(given)} files; give it once for "
            "all of them, or once for each in order and then once for --sequences"
        )
    return names


class _Loading:
    """What the tables of one dataset share while they are read."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.entities = Entities()
        self.scale = Scale()
        self.zones = Zones(options)
        self.collectors: list[Collector] = []
        self.origins: list[Origin] = []
        self.headers: dict[str, None] = {}

    def run(self, given: list[Given], windows: list[Given], names: list[dict[str, str]]) -> Dataset:
        options, sources = self.options, given + windows
        owners: list[tuple[int, str]] = []
        for place, (source, stem) in enumerate(zip(sources, stems(sources), strict=True)):
            with explained(source.name):
                for table in source.tables(options):
                    self._read(source, table, stem, alone=len(given) == 1, last=len(sources) == 1)
            owners += [(place, stem)] * (len(self.collectors) - len(owners))
        timed = [c.converter for c in self.collectors if c.converter.roles.time]
        if self.collectors:
            check_named(options, list(self.headers))
        check_agreement([c.converter for c in self.collectors], given)
        notices.info(summary(self.origins))
        if options.lifecycle and not matching([TRANSITION], list(self.headers)):
            raise TrdslError(f"--lifecycle needs a column {TRANSITION!r}")
        period = Period.of(options, timed, self.zones, self.scale)

        entities, places = self.entities.ordered()
        entities = entities or ("",)
        parts: list[Part] = []
        window_parts: list[Part] = []
        for collector, (place, stem) in zip(self.collectors, owners, strict=True):
            is_data = place < len(given)
            single = "none" in options.entity or not is_data
            part = collector.finish(places, len(entities), single)
            if is_data:
                part = paired(part) if options.lifecycle else note_unpaired(part)
            labels = names[place] if place < len(names) else {}
            part = renamed(part, labels, f"{stem}." if options.prefix and is_data else "")
            (parts if is_data else window_parts).append(part)
        data = assemble(parts, entities, period, window_parts, BY_FILE in options.entity)
        return attrs.evolve(data, origins=tuple(self.origins))

    def _read(self, source: Given, table: Table, stem: str, alone: bool, last: bool) -> None:
        bad_rows = BadRows(source.name, table.place)
        # Reading, converting and collecting each work on a batch of their own at the same time.
        frames = with_file(bad_rows.sift(ahead(iter(table.batches))), stem, self.options)
        if (first := next(frames, None)) is None:
            bad_rows.report(self.options.skip_bad_rows, 0)
            if source.is_file and not alone:
                notices.warning(f"{source.name}: the file has no rows")
            return
        sample = first.drop(LINE)
        self.headers |= dict.fromkeys(sample.columns)
        with in_file(source.name):
            if last:
                check_named(self.options, list(self.headers))
            roles = find_roles(sample, self.options, table.roles, alone)
        if not roles.time and not roles.entity:
            return

        def entities(cells: pl.Series) -> Ids:
            numbered = table.numbered and not alone
            return self.entities.encode(f"{stem}/" + as_text(cells) if numbered else cells)

        converter = Converter(table, roles, self.options, self.zones, bad_rows, entities)
        first_row = sum(collector.count for collector in self.collectors)
        batches = ahead(converter.convert(itertools.chain([first], frames)))
        collector = Collector(converter, batches, self.scale, stem, first_row)
        bad_rows.report(self.options.skip_bad_rows, collector.count)
        if collector.count:
            self.collectors.append(collector)
            form = converter.start.form
            origin = Origin(
                source.name, collector.count, str(roles), table.form, form, bad_rows.count
            )
            self.origins.append(origin)


def with_file(
    frames: Iterable[pl.DataFrame], stem: str, options: Options
) -> Iterator[pl.DataFrame]:
    """With the column that `--entity file` names."""
    for frame in frames:
        lacks = BY_FILE in options.entity and not matching([BY_FILE], frame.columns)
        yield frame.with_columns(pl.lit(stem).alias(BY_FILE)) if lacks else frame


def check_agreement(tables: Sequence[Converter], given: Sequence[Given]) -> None:
    timed = [converter for converter in tables if converter.roles.time]
    if not timed and (tables or any(source.is_file for source in given)):
        files = ", ".join(source.name for source in given)
        raise TrdslError(f"{files}: there are no rows with a time to read")
    by_kind = {converter.start.dated: converter.file for converter in timed}
    if len(by_kind) > 1:
        raise TrdslError(
            f"{by_kind[True]} has dates and {by_kind[False]} has bare numbers for times; if "
            "those count from 1970, pass --time-format epoch (and --unit 1ms if not seconds)"
        )
    keyed = [converter for converter in tables if converter.roles.entity]
    if len({len(converter.roles.entity) for converter in keyed}) > 1:
        fewest = min(keyed, key=lambda converter: len(converter.roles.entity))
        raise TrdslError(f"{fewest.file} has only some of the --entity columns")


def summary(origins: Sequence[Origin]) -> str:
    files: dict[str, list[str]] = {}
    for origin in origins:
        files.setdefault(origin.roles, []).append(origin.file)
    return "; ".join(
        f"{first}{f' and {len(rest)} more' if rest else ''}: {roles}"
        for roles, (first, *rest) in files.items()
    )
