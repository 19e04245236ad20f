"""What a fit found."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from segflow.personas.encoding import Feature
from segflow.personas.verdict import EXPLANATIONS, persona_flags
from segflow.support.display import Shown, View, percent, records, remarks

OWN_COLUMNS = ["name", "size", "share", "stability", "flag", "description"]
"""The first columns of ``Personas.profiles_``. The typical values of the table's columns follow them."""


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Shown):
    """Personas, with all that it takes to describe them and to label more rows."""

    features: list[Feature]
    centers: np.ndarray  # in encoded coordinates
    columns: list[Hashable]  # of the fitted table
    inertia: float
    verdict: str
    scores: pd.DataFrame
    profiles: pd.DataFrame
    typical: pd.DataFrame  # the centers in the original units
    contrasts: pd.DataFrame  # each persona's signed score against the rest, on each attribute
    skipped: dict[Hashable, str]
    notes: list[str]

    @property
    def explanation(self) -> str:
        """The verdict in plain words, with any persona that should not be relied on."""
        sentences = [EXPLANATIONS[self.verdict]]
        profiles = self.profiles
        for persona, share, jaccard in zip(profiles.index, profiles["share"], profiles["stability"], strict=True):
            flags = persona_flags(share, jaccard)
            if flags:
                sentences.append(f"Persona {persona} is {' and '.join(flags)}.")
        return " ".join(sentences)

    def remarks(self) -> list[str]:
        """Say what was skipped, and what was noted."""
        return remarks(self.skipped, self.notes)

    def view(self) -> View:
        """Return the verdict and a row for each persona, for printing."""
        headline = f"{len(self.profiles)} personas: {self.verdict}. {self.explanation}"
        header = ("persona", "size", "share", "stability", "name")
        rows = [
            (persona, f"{row['size']:,}", percent(row["share"]), f"{row['stability']:.2f}", row["name"])
            for persona, row in self.profiles.iterrows()
        ]
        return View(headline, header, rows, self.remarks())

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as plain values, ready for JSON."""
        return {
            "k": len(self.centers),
            "verdict": self.verdict,
            "explanation": self.explanation,
            "inertia": self.inertia,
            "personas": records(self.profiles.reset_index(allow_duplicates=True)),
            "scores": records(self.scores.reset_index()),
            "skipped": {str(name): reason for name, reason in self.skipped.items()},
            "notes": self.notes,
        }
