"""The targets that compare two runs of one job, and the cases that they need."""

from typing import NamedTuple

from tests.benchmarks.survey.job import Case

# Less added memory than this is mostly the allocator's own.
_LEAST_MEGABYTES = 20


class Target(NamedTuple):
    title: str
    limit: float
    # How the two cases differ from a job's plain, ten-times-larger input in Python.
    over: dict
    under: dict
    at_least: bool = False
    of_memory: bool = False

    def cases(self, job):
        base = Case(job.name, "tenfold")
        cases = base._replace(**self.over), base._replace(**self.under)
        applies = job.call and all(c.shape in job.shapes and c.size in job.sizes for c in cases)
        return cases if applies and (job.threaded or not self.at_least) else ()


TARGETS = [
    Target("10x records, time", 12, {}, {"size": "large"}),
    Target("10x records, memory", 12, {}, {"size": "large"}, of_memory=True),
    Target("1,000x entities", 2, {"shape": "crowd"}, {}),
    Target("1,000x width", 2, {"shape": "wide"}, {}),
    Target("Two cores", 1.7, {"one_core": True}, {}, at_least=True),
]


class Ratio(NamedTuple):
    job: str
    target: Target
    value: float
    # Whether the value is only a bound, since its run was stopped.
    stopped: bool

    @property
    def gap(self):
        """Over 1 where the target is missed."""
        share = self.value / self.target.limit
        return 1 / share if self.target.at_least else share


def ratios(jobs, found):
    """Those whose two cases were run. `found` gives each case's figures."""
    for job in jobs:
        for target in TARGETS:
            pair = [found[case] for case in target.cases(job) if case in found]
            if len(pair) < 2 or pair[1].digest is None:
                continue
            stopped = pair[0].fault == "timed out"
            if target.of_memory and pair[0].digest:
                over, under = (max(each.added, _LEAST_MEGABYTES) for each in pair)
                yield Ratio(job.name, target, over / under, False)
            elif not target.of_memory and (pair[0].digest or stopped):
                yield Ratio(job.name, target, pair[0].seconds / pair[1].seconds, stopped)


def disagreements(found):
    """The cases whose answer is not that of the same input in Python, on every core."""
    for case, each in found.items():
        other = found.get(case._replace(way="python", one_core=False), each)
        if each.digest and other.digest and each.digest != other.digest:
            yield case
