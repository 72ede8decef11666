"""From captures and choices to a likelihood, and from its peak to the fields of a result."""

import math
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from crowdlab.population.captures import Captures
from crowdlab.population.inference import DAY, Floats
from crowdlab.population.open.checks import p_value, tallies
from crowdlab.population.open.likelihood import Likelihood
from crowdlab.population.open.search import Peak
from crowdlab.population.open.table import BY_OCCASION, parameter_table

Form = Literal["constant", "time"]
ByClass = Literal["both", "capture", "survival"]

MAX_OCCASIONS = 400
MAX_CLASSES = 6
NUMBERS = ["estimate", "low", "high"]
MARKS = {
    "confounded": "Confounded: many values fit equally well, so the data gives no estimate.",
    "boundary": "Boundary: an estimate at the edge of its range has no usual interval.",
}


class OpenModel:
    """What both models do: check the request, set up the likelihood and describe a fit."""

    def __init__(self, captures: Captures, classes: int, **choices: str) -> None:
        if not isinstance(captures, Captures):
            raise TypeError("An open model needs Captures: use Captures.from_log(log, period).")
        for name, value in choices.items():
            allowed = get_args(ByClass if name == "by_class" else Form)
            if value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")
        if classes not in range(1, MAX_CLASSES + 1):
            raise ValueError(f"classes must be from 1 to {MAX_CLASSES}; got {classes!r}.")
        used = np.flatnonzero(captures.caught)
        if len(used) < 2:
            raise ValueError(
                "An open model needs workers on two occasions or more. Choose a shorter period."
            )
        if np.ptp(used) >= MAX_OCCASIONS:
            raise ValueError(
                f"There are {np.ptp(used) + 1:,} occasions; the limit for an open model is "
                f"{MAX_OCCASIONS}. Choose a longer period."
            )
        span = slice(used[0], used[-1] + 1)
        self.captures, self.histories = captures, captures.histories[:, span]
        self.start = int(used[0]) + 1
        effort = (captures.caught > 0).astype(float)
        effort[-1] *= captures.last_effort
        self.likelihood = Likelihood(
            self.histories, captures.counts, effort[span], classes=int(classes), **choices
        )

    def table(self, peak: Peak, given_seen: Peak) -> pd.DataFrame:
        """The parameter table, with mean survival turned into a half-life."""
        table = parameter_table(self.likelihood, peak, given_seen, self.start)
        if not self.likelihood.recaught.any():  # everybody left, or nobody is ever seen twice
            table[["low", "high", "status"]] = [math.nan, math.nan, "confounded"]
        if self.captures.period is None:
            return table.drop("mean survival", level="parameter")
        rows = table.index.isin(["mean survival"], level="parameter")
        mean: Floats = table.loc[rows, NUMBERS].to_numpy(copy=True)
        mean[table.loc[rows, "status"] == "confounded"] = math.nan
        with np.errstate(divide="ignore"):
            occasions = math.log(2) / np.abs(np.log(mean))
        table.loc[rows, NUMBERS] = occasions * (self.captures.period / DAY)
        return table.rename({"mean survival": "half-life (days)"}, level="parameter")

    def describe(
        self, name: str, table: pd.DataFrame, peak: Peak, given_seen: Peak, reason: str
    ) -> dict[str, Any]:
        """The fields of a ``SurvivalFit``."""
        model = self.likelihood
        # A mixture pays for each class that it was given, even one that it does not use.
        free = model.free if model.classes > 1 else int((~given_seen.flat).sum())
        aic = 2 * (free + model.has_entry) - 2 * peak.height
        checks = tallies(self.histories, self.captures.counts, model, peak.angles)
        shown = set(table.drop(BY_OCCASION, level="parameter", errors="ignore")["status"])
        notes = [reason, *(text for mark, text in MARKS.items() if mark in shown)]
        if empty := int((self.captures.caught == 0).sum()):
            notes.append(f"Empty occasions, taken to have had no task: {empty}.")
        if misfits := [
            check for check, tally in checks.groupby("check") if p_value(tally) < 0.01
        ]:
            notes.append(
                f"The model does not fit ({', '.join(misfits)}: p < 0.01), "
                "so the intervals may mislead; see .checks."
            )
        classes = f", {model.classes} classes" if model.classes > 1 else ""
        return {
            "title": f"{name}{classes}: {model.observed:,} workers seen, AIC {aic:,.1f}",
            "observed": model.observed,
            "log_likelihood": peak.height,
            "aic": aic,
            "checks": checks,
            "note": " ".join(filter(None, notes)),
            "_table": table,
        }
