"""The survey's results as Markdown."""

from tests.benchmarks.survey.job import SHAPES, SIZES, WAYS, Case
from tests.benchmarks.survey.ratios import TARGETS


def describe(case):
    return " ".join([*case[:-1], *["one core"] * case.one_core])


def cell(found):
    if found is None:
        return ""
    if found.digest is None:
        return f"**over {found.seconds:.0f} s**" if found.fault == "timed out" else "**failed**"
    seconds = f"{found.seconds:.{3 if found.seconds < 0.1 else 2 if found.seconds < 10 else 0}f}"
    return f"{seconds} s, {found.megabytes:,.0f} MB"


def by_size(jobs, found):
    for way in WAYS:
        rows = [
            [
                f"`{job.name}`",
                f"{job.large:,}" * bool(job.large),
                *(cell(found.get(Case(job.name, size, way=way))) for size in SIZES),
            ]
            for job in jobs
        ]
        title = {"python": "In Python, from loaded data", "command": "As a command"}[way]
        yield from _table(title, ["Job", "Large is", *SIZES], rows, 2)


def by_shape(jobs, found):
    shapes = list(SHAPES)[1:]
    for way in WAYS:
        for size in SIZES:
            rows = [
                [f"`{job.name}`", *(cell(found.get(Case(job.name, size, s, way))) for s in shapes)]
                for job in jobs
            ]
            yield from _table(f"Other shapes: {size}, {way}", ["Job", *shapes], rows, 1)


def of_ratios(jobs, ratios):
    shown = {(each.job, each.target.title): _ratio(each) for each in ratios}
    rows = [[f"`{j.name}`", *(shown.get((j.name, t.title), "") for t in TARGETS)] for j in jobs]
    header = [f"{t.title} ({'at least' if t.at_least else 'at most'} {t.limit})" for t in TARGETS]
    yield from _table("Ratios, in Python", ["Job", *header], rows, 1)
    missed = sorted((each for each in ratios if each.gap > 1), key=lambda each: -each.gap)
    rows = [[f"`{e.job}`", e.target.title, _ratio(e), f"{e.target.limit}"] for e in missed]
    yield from _table("Gaps, the worst first", ["Job", "Ratio", "Is", "Target"], rows, 1)


def _ratio(ratio):
    text = "over " * ratio.stopped + f"{ratio.value:,.{1 if ratio.value < 100 else 0}f}"
    return f"**{text}**" if ratio.gap > 1 else text


def _table(title, header, rows, labels):
    """Without the rows and columns that have no figure. The first `labels` columns have none."""
    if rows := [row for row in rows if any(row[labels:])]:
        kept = [place for place in range(len(header)) if any(row[place] for row in rows)]
        lines = ["| " + " | ".join(row[place] for place in kept) + " |" for row in [header, *rows]]
        lines.insert(1, "|---" * len(kept) + "|")
        yield "\n".join([f"### {title}", "", *lines])
