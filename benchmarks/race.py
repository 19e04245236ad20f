"""What a benchmark case uses to time segflow and its peers.

A case is a pytest function that takes the ``race`` fixture. It fills one row of a table on the performance page::

    def test_closed_form(race):
        x, y = np.random.default_rng(0).normal(size=(2, 1000))
        ours = race.ours("The closed form", "1,000 values a side", lambda: sf.emd_1d(x, y))
        theirs = race.peer("SciPy", lambda: wasserstein_distance(x, y))
        assert ours == pytest.approx(theirs, rel=1e-9)
"""

from collections.abc import Callable, Mapping
from typing import Any

from benchmarks.tables import Row
from benchmarks.timing import measure


class PeersLeftOut(Exception):
    """Ends a case at its first peer, in a run that times segflow alone."""


class Race:
    """One case. Call :meth:`ours` first, and take every other time of segflow before the first peer's."""

    row: Row

    def __init__(self, with_peers: bool = True) -> None:
        self._with_peers = with_peers

    def ours(self, table: str, case: str, call: Callable[[], Any]) -> Any:
        """Name the row, time segflow, and return its answer."""
        if hasattr(self, "row"):
            raise RuntimeError("A case fills one row. Use race.also for another time in it, or write another case.")
        seconds, answer = measure(call)
        self.row = Row(table, case, seconds)
        return answer

    def also(self, column: str, call: Callable[[], Any]) -> Any:
        """Time another call of segflow for a column of its own, and return its answer."""
        seconds, answer = measure(call)
        self.record(column, seconds)
        return answer

    def record(self, column: str, seconds: float) -> None:
        """Add a time of segflow that cannot be repeated, such as that of the first call in a process."""
        if self.row.peer_seconds:
            raise RuntimeError(f"Time {column!r} before the first peer, or --ours-only would leave it out.")
        self.row.other_seconds[column] = seconds

    def peer(self, name: str, call: Callable[[], Any]) -> Any:
        """Time a peer, and return its answer."""
        return self.fastest_peer(name, {name: call})[1]

    def fastest_peer(self, name: str, algorithms: Mapping[str, Callable[[], Any]]) -> tuple[str, Any]:
        """Time each of a peer's algorithms and keep the best time. Return that algorithm's name and its answer."""
        if not self._with_peers:
            raise PeersLeftOut
        timings = {algorithm: measure(call) for algorithm, call in algorithms.items()}
        fastest = min(timings, key=lambda algorithm: timings[algorithm].seconds)
        self.row.peer_seconds[name] = timings[fastest].seconds
        return fastest, timings[fastest].answer

    def note(self, column: str, value: object) -> None:
        """Add a cell that is printed as it is, such as an error or a count."""
        self.row.notes[column] = str(value)
