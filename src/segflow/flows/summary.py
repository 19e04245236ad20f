"""What ``segflow transport`` says about a result, as text and as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from segflow.flows.result import Transport
from segflow.support.display import Shown, View, records

_SHOWN_FLOWS = 10


@dataclass(frozen=True, repr=False)
class Summary(Shown):
    """A result, and the notes from reading its files."""

    result: Transport
    notes: list[str]

    def view(self) -> View:
        result, stats = self.result, self.result.stats
        largest = result.plan.sort_values("flow", ascending=False, kind="stable").head(_SHOWN_FLOWS)
        rows = [(source, target, f"{flow:,.10g}") for source, target, flow in largest.itertuples(index=False)]
        remarks = []
        if len(result.plan) > len(rows):
            remarks.append(f"These are the largest of {len(result.plan):,} flows. --out writes them all.")
        stages = ", ".join(f"{stage} {seconds:.3f}" for stage, seconds in stats.seconds.items())
        remarks += [
            f"Certificate: gap {result.certificate.gap:.1g}, infeasibility {result.certificate.infeasibility:.1g}.",
            f"Solver: HiGHS, method {stats.method}, rows {stats.rows:,}, columns {stats.columns:,}, "
            f"iterations {stats.iterations:,}, refinements {stats.refinements}.",
            f"Seconds: {stages}.",
        ]
        return View(f"Least cost: {result.cost:.15g}", ("source", "target", "flow"), rows, remarks + self.notes)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, ready for JSON."""
        return {
            "cost": self.result.cost,
            "certificate": asdict(self.result.certificate),
            "stats": asdict(self.result.stats),
            "plan": records(self.result.plan),
            "duals": {str(node): dual for node, dual in self.result.supply_duals.to_dict().items()},
            "notes": list(self.notes),
        }
