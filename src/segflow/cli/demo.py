"""``segflow demo``."""

import segflow as sf
from segflow.cli import shared


def demo(report: shared.Report = None) -> None:
    """Show what segflow does, on a synthetic retailer."""
    customers = sf.datasets.customers()
    print(f"A synthetic retailer with {len(customers):,} customers.\n\nHow do those who left differ?\n")
    shared.finish(sf.compare_groups(customers, "churned", baseline="no")["yes"], False, report)
