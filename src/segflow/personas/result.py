"""What a fit found."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from segflow.personas.encoding import Feature
from segflow.personas.selection.verdict import EXPLANATIONS, HEADLINES, TOP_OF_RANGE_EXPLANATION, persona_flags
from segflow.retail.recipe import Recipe
from segflow.support.display import Shown, View, percent, records, remarks

OWN_COLUMNS = ["name", "size", "share", "stability", "flag", "description"]
"""The first columns of ``Personas.profiles_``. The typical values of the table's columns follow them."""

SPEND_SHARE, SIZE_AT_FIT, SHARE_AT_FIT = SIZE_COLUMNS = ["share_of_spend", "size_at_fit", "share_at_fit"]
"""Further columns: for a table with a column of spend, and for other rows than those of the fit."""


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
    recipe: Recipe | None = None  # of a table that was made from invoice lines
    is_at_top_of_range: bool = False

    def beside_sizes_of(self, fit: Fitted) -> Fitted:
        """Add the sizes that the personas had in an earlier fit."""
        earlier = {SIZE_AT_FIT: fit.profiles["size"], SHARE_AT_FIT: fit.profiles["share"]}
        return replace(self, profiles=self.profiles.assign(**earlier))

    @property
    def headline(self) -> str:
        """The verdict in a few plain words."""
        return "too few for the groups that there are" if self.is_at_top_of_range else HEADLINES[self.verdict]

    @property
    def explanation(self) -> str:
        """The verdict in plain words, with any persona that should not be relied on."""
        sentences = [TOP_OF_RANGE_EXPLANATION if self.is_at_top_of_range else EXPLANATIONS[self.verdict]]
        profiles = self.profiles
        for persona, share, jaccard in zip(profiles.index, profiles["share"], profiles["stability"], strict=True):
            flags = persona_flags(share, jaccard)
            if flags:
                sentences.append(f"Persona {persona} is {' and '.join(flags)}.")
        return " ".join(sentences)

    def remarks(self) -> list[str]:
        """Say what was skipped, and what was noted."""
        customer = self.recipe and self.recipe.customer  # names the rows, as everybody knows
        return remarks({name: reason for name, reason in self.skipped.items() if name != customer}, self.notes)

    def view(self) -> View:
        """Return the verdict and a row for each persona, for printing."""
        profiles = self.profiles
        columns = {
            "persona": profiles.index,
            "size": profiles["size"].map("{:,}".format),
            "share": profiles["share"].map(percent),
        }
        if SPEND_SHARE in profiles:
            columns["of spend"] = profiles[SPEND_SHARE].map(percent)
        if SIZE_AT_FIT in profiles:
            earlier = zip(profiles[SIZE_AT_FIT], profiles[SHARE_AT_FIT], strict=True)
            columns["at the fit"] = [f"{size:,} ({percent(share)})" for size, share in earlier]
        columns |= {"stability": profiles["stability"].map("{:.2f}".format), "name": profiles["name"]}
        headline = f"{len(profiles)} personas, {self.headline}. {self.explanation}"
        return View(headline, list(columns), list(zip(*columns.values(), strict=True)), self.remarks())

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
