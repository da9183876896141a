"""A job for each command but `mine`."""

import json
import shutil
from collections import Counter

import polars as pl

import trdsl
from tests.benchmarks.checking import EXPECTED
from tests.benchmarks.survey import inputs
from tests.benchmarks.survey.job import SHAPES, Job

JSON = "--format", "json"
_OF_RULES = "plain", "names", "tied"
_OVER_TIME = tuple(shape for shape in SHAPES if shape != "tied")
_BATCH = 50_000


def _on_data(command, *options):
    return lambda given: [command, given.rules, given.data, *options]


def _field(name):
    return lambda output, given: [each[name] for each in json.loads(output)]


def _has_hits(answer, given):
    return answer[0] == given.facts["hits"]


def _as_printed(output, given):
    return output.rstrip("\n")


def _report(data, given):
    trdsl.write_report(given.rules, data, given.folder / "page.html", title=given.rules.name)
    return _page("", given)


def _page(output, given):
    return (given.folder / "page.html").read_text()


def _watch(data, given):
    monitor, hits = trdsl.Monitor(given.rules), 0
    first = (pl.col("kind") == "hit") & (pl.col("rule") == str(trdsl.parse(given.rules)[0]))
    for batch in [*pl.read_parquet(given.data).iter_slices(_BATCH), None]:
        if alerts := monitor.close() if batch is None else monitor.push(batch):
            hits += alerts.to_polars().select(first.sum()).item()
    return [hits]


def _watched(output, given):
    rule = json.dumps(str(trdsl.parse(given.rules)[0]))
    return [sum('"hit"' in line and rule in line for line in output.splitlines())]


def _question(given):
    return "--target", "C", "--horizon", given.facts["horizon"]


def _unformatted_copy(given):
    return shutil.copy(given.rules, given.folder / "copy.trl")


def _started(name, word, says):
    def read(output, given):
        return says in output

    once = {"shapes": ("plain",), "sizes": ("small",)}
    return Job(name, inputs.nothing, 0, lambda given: [word], read, None, lambda a, _: a, **once)


JOBS = [
    _started("help", "--help", "commands:"),
    _started("plugins", "plugins", "titarl"),
    Job(
        "check",
        inputs.rule_file,
        1000,
        lambda given: ["check", given.rules, *JSON],
        lambda output, given: [[each["line"], each["code"]] for each in json.loads(output)],
        lambda data, given: [[each.line, each.code] for each in trdsl.check_rules(given.rules)],
        lambda found, given: [c for line, c in found if line > given.facts["sound"]] == EXPECTED,
        shapes=_OF_RULES,
        statuses=(0, 1),
    ),
    Job(
        "fmt",
        inputs.rule_file,
        1000,
        lambda given: ["fmt", _unformatted_copy(given)],
        lambda output, given: (given.folder / "copy.trl").read_text(),
        lambda data, given: trdsl.format_rules(given.rules.read_text()),
        lambda text, given: text.count("->") == given.facts["rules"],
        shapes=_OF_RULES,
    ),
    Job(
        "describe",
        inputs.events,
        1_000_000,
        lambda given: ["describe", given.data, *JSON],
        lambda output, given: json.loads(output)["records"],
        lambda data, given: sum(map(len, trdsl.load(given.data).own.values())),
        lambda records, given: records == given.facts["records"],
        shapes=tuple(shape for shape in SHAPES if shape != "wide"),
    ),
    Job(
        "eval",
        inputs.events,
        1_000_000,
        _on_data("eval", *JSON),
        _field("hits"),
        lambda data, given: [r.to_dict()["hits"] for r in trdsl.evaluate(given.rules, data)],
        _has_hits,
        threaded=True,
    ),
    Job(
        "eval--by",
        inputs.events,
        300_000,
        _on_data("eval", "--by", "site", *JSON),
        _field("hits"),
        lambda data, given: [g.side.hits for g in trdsl.compare_by(given.rules, data, "site")],
        lambda hits, given: sum(hits[:3]) == given.facts["hits"],
    ),
    Job(
        "eval--activations",
        inputs.events,
        100_000,
        _on_data("eval", "--activations", "--format", "csv"),
        lambda output, given: pl.read_csv(output.encode(), infer_schema=False).height,
        lambda data, given: len(trdsl.activations(given.rules, data)),
        lambda rows, given: rows >= given.facts["anchors"],
    ),
    Job(
        "test",
        inputs.events,
        1_000_000,
        _on_data("test", *JSON),
        _field("hits"),
        lambda data, given: [each.result.hits for each in trdsl.verify(given.rules, data)],
        _has_hits,
        statuses=(0, 1),
    ),
    Job(
        "explain",
        inputs.events,
        300_000,
        _on_data("explain"),
        _as_printed,
        lambda data, given: trdsl.explain(given.rules, data),
        lambda text, given: f"{given.facts['hits']:,}" in text,
    ),
    Job(
        "watch",
        inputs.events_as_csv,
        100_000,
        lambda given: ["watch", given.rules, given.folder / "data.csv", "--no-follow"],
        _watched,
        _watch,
        _has_hits,
    ),
    Job(
        "forecast",
        inputs.events,
        100_000,
        lambda given: _on_data("forecast", *_question(given), *JSON)(given),
        _field("chance"),
        lambda data, given: [
            each.chance for each in trdsl.forecast(given.rules, data, "C", given.facts["horizon"])
        ],
        lambda chances, given: len(chances) == given.facts["entities"],
        shapes=_OVER_TIME,
    ),
    Job(
        "forecast--backtest",
        inputs.events,
        100_000,
        lambda given: _on_data("forecast", *_question(given), "--backtest", *JSON)(given),
        lambda output, given: json.loads(output),
        lambda data, given: trdsl.backtest(
            given.rules, data, "C", given.facts["horizon"]
        ).to_dict(),
        lambda scores, given: given.shape == "wide" or scores["brier"] < scores["base_brier"],
        shapes=_OVER_TIME,
        small=10_000,
    ),
    Job(
        "classify",
        inputs.classes,
        300_000,
        _on_data("classify", *JSON),
        lambda output, given: Counter(each["label"] for each in json.loads(output)),
        lambda data, given: Counter(each.label for each in trdsl.classify(given.rules, data)),
        lambda labels, given: labels == given.facts,
        shapes=("plain", "crowd"),
    ),
    Job(
        "compare",
        inputs.two_logs,
        300_000,
        lambda given: _on_data("compare", given.folder / "other.parquet", "--all", *JSON)(given),
        _field("differs"),
        lambda data, given: [
            each.differs
            for each in trdsl.compare(
                given.rules, data, trdsl.load(given.folder / "other.parquet"), all=True
            )
        ],
        lambda differs, given: given.shape in ("tied", "wide") or "confidence" in differs[0],
    ),
    Job(
        "plan",
        inputs.causes,
        100,
        lambda given: [
            *("plan", given.rules, "--goal", "goal", "--actions", "prime,fire,idle"),
            *("--deadline", given.facts["deadline"], *JSON),
        ],
        lambda output, given: [step["action"] for step in json.loads(output)["steps"]],
        lambda data, given: [
            step.action
            for step in trdsl.plan(
                given.rules, "goal", ["prime", "fire", "idle"], deadline=given.facts["deadline"]
            ).steps
        ],
        lambda actions, given: [each for each in actions if each != "idle"] == ["prime", "fire"],
        shapes=("plain", "names", "wide"),
    ),
    Job(
        "report",
        inputs.events,
        300_000,
        lambda given: _on_data("report", "-o", given.folder / "page.html")(given),
        _page,
        _report,
        lambda page, given: f">{given.facts['hits']:,}<" in page,
    ),
]
