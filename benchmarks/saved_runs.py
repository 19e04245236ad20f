"""Read the runs that pytest-benchmark has saved, and summarize their cases by family."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

from benchmarks.names import OURS


class UnfitRun(Exception):
    """The runs would make a page that leaves out a failure or a loss."""


@dataclass
class SavedCase:
    """One group of a saved run. ``seconds`` holds each contender's median, and ``notes`` its ``extra_info``."""

    section: str
    family: str
    name: str
    seconds: dict[str, float]
    notes: dict[str, dict[str, Any]]

    def fastest(self) -> dict[str, float]:
        """Return each rival's time. A peer with several algorithms gets that of its fastest."""
        times = defaultdict(list)
        for contender, seconds in self.seconds.items():
            if contender != OURS:
                times[contender.partition("/")[0]].append(seconds)
        return {rival: min(seconds) for rival, seconds in times.items()}


class Ratio(NamedTuple):
    """A rival's time over ours."""

    value: float
    case: SavedCase


@dataclass
class Comparison:
    """The cases of one family against one rival."""

    rival: str
    ratios: list[Ratio]

    @property
    def cases(self) -> list[SavedCase]:
        return [ratio.case for ratio in self.ratios]

    @property
    def mean(self) -> float:
        return geometric_mean(ratio.value for ratio in self.ratios)

    @property
    def worst(self) -> Ratio:
        return min(self.ratios, key=lambda ratio: ratio.value)

    @property
    def lost(self) -> int:
        return sum(ratio.value < 1 for ratio in self.ratios)


@dataclass
class Family:
    """Cases with the same kind of input."""

    name: str
    cases: list[SavedCase]

    @property
    def comparisons(self) -> list[Comparison]:
        ratios = defaultdict(list)
        for case in self.cases:
            for rival, seconds in case.fastest().items():
                ratios[rival].append(Ratio(seconds / case.seconds[OURS], case))
        return [Comparison(rival, its_ratios) for rival, its_ratios in ratios.items()]

    @property
    def slowest(self) -> SavedCase:
        return max(self.cases, key=lambda case: case.seconds[OURS])


def read_runs(paths: Iterable[Path]) -> list[dict[str, Any]]:
    """Return the runs, unless a test failed in one and did not pass in a later one."""
    runs = [json.loads(path.read_text(encoding="utf-8")) for path in paths]
    failed: set[str] = set()
    for run in runs:
        failed -= {test["fullname"] for test in run["benchmarks"]}
        failed |= set(run["failed"])
    if failed:
        raise UnfitRun(f"These tests failed. Add a later run in which they pass: {', '.join(sorted(failed))}")
    return runs


def latest_cases(runs: Sequence[dict[str, Any]]) -> list[SavedCase]:
    """Return each group as the last run that has it saved it, so that no ratio mixes two runs."""
    latest: dict[str, SavedCase] = {}
    for run in runs:
        cases: dict[str, SavedCase] = {}
        for test in run["benchmarks"]:
            notes = test["extra_info"]
            empty = SavedCase(notes["section"], notes["family"], notes["case"], {}, {})
            case = cases.setdefault(test["group"], empty)
            case.seconds[notes["contender"]] = test["stats"]["median"]
            case.notes[notes["contender"]] = notes
        latest |= cases
    return list(latest.values())


def families(cases: Iterable[SavedCase], section: str, needed: Sequence[str] = (OURS,)) -> list[Family]:
    """Return the families of a section, whose cases must all have the ``needed`` contenders."""
    members = defaultdict(list)
    for case in cases:
        if case.section != section:
            continue
        if missing := [contender for contender in needed if contender not in case.seconds]:
            raise UnfitRun(f"{case.family}: {case.name} has no time for {missing[0]}. Run all of its contenders.")
        members[case.family].append(case)
    return [Family(name, its_cases) for name, its_cases in members.items()]
