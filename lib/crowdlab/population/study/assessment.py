"""From somebody's log to the estimate whose assumptions hold, and the words to report it."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from crowdlab._checks import require_columns
from crowdlab._result import Result
from crowdlab.population.captures import Captures
from crowdlab.population.closed.fits import binomial, finite_mixture, logit_normal
from crowdlab.population.closed.nonparametric import chao, jackknife
from crowdlab.population.estimate import Estimate
from crowdlab.population.inference import DAY
from crowdlab.population.open.fits import OpenEstimate, open_estimate
from crowdlab.population.open.fitting import OpenModel
from crowdlab.population.pairs.decay import Turnover, turnover_between_occasions
from crowdlab.population.selection.shares import Shares, corrected_shares, frequencies_by_group
from crowdlab.population.study import wording as words
from crowdlab.population.study.assumptions import leaving_check, propensity_check
from crowdlab.population.study.timing import occasions_of

MIN_GROUP = 50  # workers; smaller groups are pooled, which also keeps ids out of tables


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assessment(Result):
    """The result of :func:`assess`. It shows itself as the table of checks.

    Attributes
    ----------
    lead
        The estimate of the workers present at some time; None if the log supports none.
    is_floor
        Whether `lead` is a lower bound.
    answer, methods
        The finding in plain words, and a paragraph for a methods section.
    others
        Estimates that rest on other assumptions, for comparison.
    turnover, open_model
        Eq. 2, where the log can show turnover; the Jolly-Seber fit, where it does.
    captures
        The histories that were counted.

    Examples
    --------
    >>> log = pd.DataFrame({"worker": ["a", "b"], "time": pd.Timestamp("2024-01-01")})
    >>> assess(log).answer
    'The size of the pool cannot be estimated. The log is one wave, ...'
    """

    checks: pd.DataFrame
    answer: str
    methods: str
    lead: Estimate | None = None
    is_floor: bool = False
    others: tuple[Estimate, ...] = ()
    turnover: Turnover | None = None
    open_model: OpenEstimate | None = None
    captures: Captures
    _counted: pd.DataFrame
    _period: pd.Timedelta

    def to_frame(self) -> pd.DataFrame:
        """Each assumption, with the finding and the evidence."""
        return self.checks.copy()

    def shares(self, by: str) -> Shares:
        """Each group's share of the pool by Chao's estimate, with small groups pooled."""
        if self.lead is None:
            raise ValueError("Shares cannot be corrected without an estimate of the pool.")
        log = self._counted
        require_columns(log, by)
        label = log[by].groupby(log["worker"]).transform("first").astype(str).fillna("unknown")
        members = log["worker"].groupby(label).transform("nunique")
        log = log.assign(group=label.where(members >= MIN_GROUP, "smaller groups"))
        groups = frequencies_by_group(log, "group", self._period)
        small = [name for name, group in groups.items() if group.observed < MIN_GROUP]
        left_out = sum(groups.pop(name).observed for name in small)
        if len(groups) < 2:
            raise ValueError(f"It takes two groups of {MIN_GROUP} workers or more in {by!r}.")
        shares = corrected_shares(groups)
        if left_out:
            return replace(shares, title=f"{shares.title}, without {left_out} in small groups")
        return shares


def assess(
    log: pd.DataFrame, period: str | pd.Timedelta | None = None, *, may_return: bool = True
) -> Assessment:
    """Check a log for recaptures, turnover and unequal propensities, then estimate its pool.

    With turnover, Jolly-Seber leads, with latent classes if propensities differ. Without,
    Chao leads; it is called a floor only if propensities differ and turnover is ruled out.

    Parameters
    ----------
    period
        The length of an occasion. By default each wave is one, and a log without breaks
        is cut into about twelve. Where a lock shows, every other occasion is skipped.
    may_return
        False if the study kept earlier participants out, which leaves nothing to estimate.

    Examples
    --------
    >>> from crowdlab import simulate
    >>> survey = simulate.survey(days=90, pool=3000, half_life=math.inf, spread=1, lock=None)
    >>> result = assess(survey.log)
    >>> result.checks["finding"].tolist(), result.is_floor, result.lead.size < survey.size
    (['yes', 'no', 'yes'], True, True)
    """
    counted, length, design = occasions_of(log, period)
    calendar = Captures.from_log(counted, length)
    used = np.flatnonzero(calendar.caught)
    captures = Captures(calendar.histories[:, used], calendar.counts)
    seen, again = log["worker"].nunique(), captures.observed - captures.frequencies().seen(1)
    recaptures = f"{again:,} of {captures.observed:,} workers seen on more than one occasion"
    report = partial(Assessment, captures=calendar, _counted=counted, _period=length)
    methods = (
        f"We recorded {len(log):,} answers from {seen:,} workers between "
        f"{log['time'].min():%Y-%m-%d} and {log['time'].max():%Y-%m-%d}. {design}"
    )
    if obstacle := words.obstacle(len(used), again, may_return, len(counted) < len(log)):
        answer = f"The size of the pool cannot be estimated. {obstacle}"
        checks = _table(("no", recaptures), *[("cannot tell", "needs recaptures")] * 2)
        return report(checks=checks, answer=answer, methods=f"{methods} {answer}")

    decay, dates = None, counted["time"].min() + pd.Index(used) * length
    with suppress(ValueError):  # too few occasions with recaptures
        decay = turnover_between_occasions(captures, dates)
    leaving, half_life = leaving_check(captures, decay, calendar.occasions * length / DAY)
    unequal, returns = propensity_check(captures)
    estimates, fit = [chao(captures), *_closed_models(captures)], None
    if leaving == "yes":
        name, fit = _open_model(calendar, classes=3 if unequal == "yes" else 1)
        estimates.insert(
            0, Estimate(method=name, size=fit.size, low=fit.low, high=fit.high, observed=seen)
        )
    lead, *others = (_at_least(seen, estimate) for estimate in estimates)
    is_floor = leaving == "no" and unequal == "yes"
    answer = words.headline(lead, is_floor, fit)
    answer += words.caveats(fit, leaving, unequal, again / seen)
    methods += (
        f" There were {len(used)} occasions, with {recaptures}. We looked for turnover in the "
        f"decay of overlap with time (Difallah et al. 2018, Eq. 2): {half_life}. We looked "
        f"for unequal propensities with a Mantel-Haenszel test: {returns}. "
        f"{words.OPEN_METHOD if fit else words.CLOSED_METHOD} {answer}"
    )
    return report(
        checks=_table(("yes", recaptures), (leaving, half_life), (unequal, returns)),
        answer=answer,
        methods=methods,
        lead=lead,
        is_floor=is_floor,
        others=tuple(others),
        turnover=decay,
        open_model=fit,
    )


def _table(*rows: tuple[str, str]) -> pd.DataFrame:
    questions = ["Enough recaptures?", "Turnover?", "Unequal propensities?"]
    return pd.DataFrame(rows, questions, ["finding", "evidence"])


def _closed_models(captures: Captures) -> list[Estimate]:
    estimates = []
    for estimator in (jackknife, binomial, finite_mixture, logit_normal):
        with suppress(ValueError):  # too few occasions for this model
            estimates.append(estimator(captures.frequencies()))
    return estimates


def _open_model(captures: Captures, classes: int) -> tuple[str, OpenEstimate]:
    """The name and fit of the best model by AIC, passing over those with no finite size."""
    models = [
        OpenModel(
            captures, count, survival="constant", capture=capture, entry=entry, by_class="both"
        )
        for count in range(1, classes + 1)
        # Capture and entry cannot both vary by time, or N is confounded.
        for capture, entry in [("constant", "time"), ("time", "constant")]
    ]
    unbounded = []
    for model in sorted(models, key=lambda model: model.aic):
        fit = open_estimate(model)
        if math.isfinite(fit.size):
            return model.name, fit
        unbounded.append((model.name, fit))
    return unbounded[0]


def _at_least(seen: int, estimate: Estimate) -> Estimate:
    """Workers who answered only on skipped occasions exist too."""
    size, low, high = (max(x, seen) for x in (estimate.size, estimate.low, estimate.high))
    return replace(estimate, size=size, low=low, high=high)
