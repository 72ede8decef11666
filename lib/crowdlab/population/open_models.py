"""Open populations: Cormack-Jolly-Seber and Jolly-Seber, with or without latent classes."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from crowdlab._result import Result
from crowdlab.population._open_checks import p_value, tallies
from crowdlab.population._open_likelihood import Array, Likelihood
from crowdlab.population._open_search import Peak, off_edge, search, size_limit, summit
from crowdlab.population._open_table import HEADCOUNTS, NOBODY, parameter_table
from crowdlab.population.captures import Captures
from crowdlab.population.likelihood import NO_CEILING, NO_MAXIMUM
from crowdlab.population.nonparametric import NO_RECAPTURES
from crowdlab.population.profiles import DROP

__all__ = ["OpenEstimate", "SurvivalFit", "cormack_jolly_seber", "jolly_seber"]

Form = Literal["constant", "time"]
ByClass = Literal["both", "capture", "survival"]

MAX_OCCASIONS = 400
MAX_CLASSES = 6
NUMBERS = ["estimate", "low", "high"]
MARKS = {
    "confounded": "Confounded: other values fit as well, so do not read this one on its own.",
    "boundary": "Boundary: the estimate is at the edge of its range, and has no usual interval.",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SurvivalFit(Result):
    """A fitted open-population model.

    ``survival``, ``capture``, ``share`` and ``half_life`` are numbers where they are
    constant, and otherwise arrays by class, by occasion, or by class and occasion. Classes
    run from the least often seen to the most. ``to_frame()`` has the 95% intervals, and
    marks the estimates that are confounded or on a boundary.

    Attributes
    ----------
    checks
        Workers observed and expected, by times seen and by occasions to their second sighting.

    Examples
    --------
    >>> fit = cormack_jolly_seber(Captures.from_histories({"111": 9, "110": 4, "100": 7}))
    >>> fit.to_frame()["status"].tolist(), fit.capture
    (['', 'boundary'], 1.0)
    """

    title: str
    observed: int
    log_likelihood: float
    aic: float
    checks: pd.DataFrame
    note: str
    _table: pd.DataFrame

    @property
    def survival(self) -> Any:
        """The chance of staying from an occasion to the next."""
        return self._estimates("survival")

    @property
    def capture(self) -> Any:
        """The chance that a worker who is present is seen on an occasion."""
        return self._estimates("capture")

    @property
    def share(self) -> Any:
        """Each class's share of all workers or, in Cormack-Jolly-Seber, of those seen."""
        return self._estimates("share") if "share" in self._table.index else 1.0

    @property
    def half_life(self) -> Any:
        """The days in which half of the workers leave, at the mean survival."""
        if "half-life (days)" not in self._table.index:
            raise ValueError("A half-life in days needs Captures with a period, such as '30D'.")
        return self._estimates("half-life (days)")

    @property
    def p_values(self) -> pd.Series:
        """A test of fit for each of the ``checks``; NaN where the workers are too few."""
        return self.checks.groupby("check").apply(p_value).rename("p_value")

    def to_frame(self) -> pd.DataFrame:
        """Estimate, interval and status, by parameter, class and occasion."""
        return self._table.copy()

    def summary(self) -> pd.DataFrame:
        """The table without the numbers by occasion, and without what is the same in each row."""
        table = self._table.drop(["arrivals", "present"], level="parameter", errors="ignore")
        same = [name for name in ("class", "occasion") if len(table.index.unique(name)) == 1]
        return table.droplevel(same).loc[:, (table != "").any()]

    def _estimates(self, name: str) -> Any:
        rows = self._table.xs(name)["estimate"]
        values = rows.to_numpy().reshape(len(rows.index.unique("class")), -1).squeeze()
        return values if values.ndim else float(values)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class OpenEstimate(SurvivalFit):
    """A Jolly-Seber fit, which counts the workers as well.

    Attributes
    ----------
    size, low, high
        The number of workers present at some time, with its profile likelihood interval.
        ``size`` and ``high`` may be ``math.inf``; the note then says why.
    conditional_log_likelihood
        The maximum of the likelihood given who was seen, which leaves N out.

    Examples
    --------
    >>> jolly_seber(Captures.from_histories({"100": 9, "010": 8, "001": 9})).size
    inf
    """

    size: float
    low: float
    high: float
    conditional_log_likelihood: float

    @property
    def arrivals(self) -> pd.DataFrame:
        """Workers expected to be new on each occasion; on the first, that is everybody."""
        return self._table.xs("arrivals").droplevel("class")

    @property
    def present(self) -> pd.DataFrame:
        """Workers expected to be present on each occasion, and never fewer than were seen."""
        return self._table.xs("present").droplevel("class")


def cormack_jolly_seber(
    captures: Captures,
    survival: Form = "constant",
    capture: Form = "constant",
    classes: int = 1,
    by_class: ByClass = "both",
) -> SurvivalFit:
    r"""Estimate survival :math:`\phi` and capture :math:`p` from what follows each first sighting.

    .. math:: P(1010) = \phi_1 (1 - p_2) \, \phi_2 p_3 \, (1 - \phi_3 p_4)

    An occasion on which nobody was seen counts as one with no task posted.

    Parameters
    ----------
    survival, capture
        ``"constant"``, or ``"time"`` for a value on each occasion.
    classes, by_class
        The number of latent classes (Pledger et al. 2003), and whether they differ in
        ``"capture"``, ``"survival"`` or ``"both"``. Class and time add on the logit scale.

    Examples
    --------
    >>> histories = {"111": 16, "110": 24, "101": 16, "100": 44}
    >>> fit = cormack_jolly_seber(Captures.from_histories(histories, period="30D"))
    >>> round(fit.survival, 3), round(fit.capture, 3), round(fit.half_life)
    (0.8, 0.5, 93)
    """
    study = _Study(captures, survival, capture, None, classes, by_class)
    peak, _ = search(study.model)
    table = study.table(peak, peak)
    return SurvivalFit(**study.describe("Cormack-Jolly-Seber", table, peak, peak, ""))


def jolly_seber(
    captures: Captures,
    survival: Form = "constant",
    capture: Form = "constant",
    entry: Form = "time",
    classes: int = 1,
    by_class: ByClass = "both",
) -> OpenEstimate:
    r"""Estimate the N workers present at some time, of whom :math:`N \beta_t` arrive for t.

    .. math:: L = \binom{N}{S} P(\text{never seen})^{N - S} \prod_{i=1}^{S} P(\text{history}_i)

    ``entry="constant"`` gives every occasion after the first the same :math:`\beta`; with
    classes it is the model of Pledger et al. (2010). The other arguments are those of
    :func:`cormack_jolly_seber`.

    >>> histories = {"111": 16, "110": 24, "101": 16, "100": 44, "011": 24, "010": 36, "001": 48}
    >>> fit = jolly_seber(Captures.from_histories(histories))
    >>> round(fit.size), fit.present["estimate"].round(-1).tolist()
    (302, [200.0, 200.0, 210.0])
    """
    study = _Study(captures, survival, capture, entry, classes, by_class)
    model = study.model
    given_seen, endless = search(model)
    peak = summit(partial(model, full=True), off_edge(given_seen.angles))
    table = study.table(peak, given_seen)
    size, low, high, status = table.iloc[0]

    # The delta method's interval gives the length of the first step along the profile.
    step = math.log1p((high - size) / (size - model.observed + 1)) if status == "" else 1
    step = float(np.clip(step, 1e-3, 1))
    rates = model.rates(peak.angles)
    hidden = (rates.capture.max(axis=1) < NOBODY / model.observed) & (
        rates.share > NOBODY / model.observed
    )
    reason = NO_RECAPTURES if not model.recaught.any() else NO_MAXIMUM if hidden.any() else ""
    low = size_limit(model, peak, size, -step)
    open_ended = reason or endless > peak.height - DROP
    high = math.inf if open_ended else size_limit(model, peak, size, step)

    headcounts = table.index.isin(HEADCOUNTS, level="parameter")
    present = table.index.isin(["present"], level="parameter")
    seen = (model.new + model.recaught)[:, None]
    table.loc[present, NUMBERS] = np.maximum(table.loc[present, NUMBERS].to_numpy(), seen)
    if reason:
        size = math.inf
        table.loc[headcounts & (table["estimate"] > 0), [*NUMBERS, "status"]] = [
            size,
            math.nan,
            math.nan,
            "boundary",
        ]
    elif math.isinf(high):
        reason = NO_CEILING
        table.loc[headcounts & table["high"].notna(), "high"] = high
    table.iloc[0, :3] = [size, low, high]
    return OpenEstimate(
        size=size,
        low=low,
        high=high,
        conditional_log_likelihood=given_seen.height,
        **study.describe("Jolly-Seber", table, peak, given_seen, reason),
    )


class _Study:
    """What both models do: check the request, set up the likelihood and describe a fit."""

    def __init__(
        self,
        captures: Captures,
        survival: Form,
        capture: Form,
        entry: Form | None,
        classes: int,
        by_class: ByClass,
    ) -> None:
        if not isinstance(captures, Captures):
            raise TypeError("An open model needs Captures: use Captures.from_log(log, period).")
        choices = {"survival": survival, "capture": capture, "by_class": by_class}
        for name, value in (choices | {"entry": entry or "time"}).items():
            allowed = get_args(ByClass if name == "by_class" else Form)
            if value not in allowed:
                raise ValueError(f"{name} must be one of {allowed}; got {value!r}.")
        if classes not in range(1, MAX_CLASSES + 1):
            raise ValueError(f"classes must be from 1 to {MAX_CLASSES}; got {classes!r}.")
        used = np.flatnonzero(captures.caught)
        if len(used) < 2:
            raise ValueError(
                "An open model needs workers on at least two occasions. Choose a shorter period."
            )
        if np.ptp(used) >= MAX_OCCASIONS:
            raise ValueError(
                f"There are {np.ptp(used) + 1:,} occasions; the limit for an open model is "
                f"{MAX_OCCASIONS}. Choose a longer period."
            )
        span = slice(used[0], used[-1] + 1)
        self.captures, self.histories, self.start = (
            captures,
            captures.histories[:, span],
            int(used[0]) + 1,
        )
        effort = (captures.caught > 0).astype(float)
        self.model = Likelihood(
            self.histories,
            captures.counts,
            effort[span],
            entry=entry,
            classes=int(classes),
            **choices,
        )

    def table(self, peak: Peak, given_seen: Peak) -> pd.DataFrame:
        """The parameter table, with mean survival turned into a half-life."""
        table = parameter_table(self.model, peak, given_seen, self.start)
        if not self.model.recaught.any():  # everybody left, or nobody is ever seen twice
            table[["low", "high", "status"]] = [math.nan, math.nan, "confounded"]
        if self.captures.period is None:
            return table.drop("mean survival", level="parameter")
        rows = table.index.isin(["mean survival"], level="parameter")
        mean: Array = table.loc[rows, NUMBERS].to_numpy(copy=True)
        mean[table.loc[rows, "status"] == "confounded"] = math.nan
        with np.errstate(divide="ignore"):
            occasions = math.log(2) / np.abs(np.log(mean))
        table.loc[rows, NUMBERS] = occasions * (self.captures.period / pd.Timedelta(days=1))
        return table.rename({"mean survival": "half-life (days)"}, level="parameter")

    def describe(
        self, name: str, table: pd.DataFrame, peak: Peak, given_seen: Peak, reason: str
    ) -> dict[str, Any]:
        """The fields of a ``SurvivalFit``."""
        model = self.model
        # A mixture pays for each class that it was given, even one that it does not use.
        free = model.free if model.classes > 1 else int((~given_seen.flat).sum())
        aic = 2 * (free + model.has_entry) - 2 * peak.height
        checks = tallies(self.histories, self.captures.counts, model, peak.angles)
        notes = [
            reason,
            *(text for mark, text in MARKS.items() if mark in set(table["status"])),
        ]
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
