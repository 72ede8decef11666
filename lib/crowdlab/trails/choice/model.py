"""A conditional logit that learns a coefficient for each feature from the exact choice sets."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from crowdlab._result import Result
from crowdlab.trails._work import in_parallel
from crowdlab.trails.choice.alternatives import Batch, choice_sets
from crowdlab.trails.choice.logit import Contrasts, maximise
from crowdlab.trails.hypotheses.algebra import Hypothesis, named_hypotheses
from crowdlab.trails.hypotheses.beliefs import Belief
from crowdlab.trails.transitions import Trails

EXACT_PAIRS = 30_000_000  # of a choice and an alternative; with more, they are sampled
MAX_NUMBERS = 1_000_000_000  # pairs times features: 8 GB


@dataclass(frozen=True, repr=False, eq=False)
class ChoiceModel(Result):
    """A fitted conditional logit.

    Attributes
    ----------
    coefficients, clustered_errors, independent_errors : Series
        By feature: the estimate, and its standard error with and without clustering by worker.
    log_likelihood, null_log_likelihood : float
        Fitted, and with every coefficient 0. If ``sampled``, both are over the sampled sets.
    choices, workers, outside : int
        The choices fitted, who made them, and those left out as their campaign was not open.
    effective_workers : float
        How many equally busy workers would say as much: (sum of n)^2 / (sum of n^2).
    """

    features: dict[str, Hypothesis]
    coefficients: pd.Series
    clustered_errors: pd.Series
    independent_errors: pd.Series
    log_likelihood: float
    null_log_likelihood: float
    choices: int
    workers: int
    outside: int
    effective_workers: float
    sampled: bool
    note: str

    title = "Conditional logit, with 95% intervals for the odds ratios"

    def to_frame(self) -> pd.DataFrame:
        """A row per feature: ``coefficient``, ``odds_ratio``, and its ``low`` and ``high``.

        The interval takes Student's t for the effective number of workers. It takes the
        independent error where that is the larger, since a few workers can agree by chance.
        """
        error = np.maximum(self.clustered_errors, self.independent_errors)
        beta, margin = (
            self.coefficients,
            stdtrit(max(1, self.effective_workers - 1), 0.975) * error,
        )
        logs = pd.DataFrame({"odds_ratio": beta, "low": beta - margin, "high": beta + margin})
        with np.errstate(over="ignore"):
            return pd.concat([beta.rename("coefficient"), logs.apply(np.exp)], axis=1)

    def score(self, data: Trails) -> float:
        """The log-likelihood of any trails, such as held-out ones, over their exact sets."""
        beliefs = [feature.bind(data) for feature in self.features.values()]
        coefficients = self.coefficients.to_numpy()

        def height(batch: Batch) -> float:
            return _contrasts(batch, beliefs).predict(coefficients)[0]

        return float(sum(in_parallel(height, choice_sets(data).batches())))


def choice_model(
    data: Trails,
    features: dict[str, Hypothesis],
    *,
    alternatives: int | None = None,
    seed: int | None = 0,
) -> ChoiceModel:
    r"""Learn how much each feature matters, with the others held fixed.

    A feature is a hypothesis, whose raw belief enters as it is. After campaign i, a worker
    takes j from the choice set A (see `choice_sets`) with probability

    .. math:: \exp(b \cdot x_{ij}) \Big/ \sum_{l \in A} \exp(b \cdot x_{il}).

    With ``alternatives``, larger sets are cut to about that many campaigns at random, the
    chosen one included. That widens the intervals but estimates the same coefficients. By
    default it happens only when the sets hold over 30 million campaigns between them.

    >>> from crowdlab.trails import example, same
    >>> log = pd.DataFrame({"worker": list("uvwxuvwx"), "campaign": list("aaaabbbc")})
    >>> data = Trails.from_log(log.assign(time=[0] * 4 + [3] * 4), example().campaigns)
    >>> choice_model(data, {"category": same("category")}).to_frame().round(2)
              coefficient  odds_ratio   low   high
    category          1.1         3.0  0.04  208.9
    """
    sets = choice_sets(data)
    beliefs = [feature.bind(data) for feature in named_hypotheses(features).values()]
    sizes = sets.sizes[sets.inside]
    limit = _limit(sizes, alternatives, len(features))
    batches = sets.batches(limit, seed)
    positions, contrasts = zip(
        *in_parallel(lambda batch: (batch.choices, _contrasts(batch, beliefs)), batches),
        strict=True,
    )
    worker, distinct = pd.factorize(data.choices.worker[np.concatenate(positions)])
    if sizes.max() == 1:
        raise ValueError("Nobody had a choice: only one campaign was ever on offer at a time.")
    if len(distinct) < 2:
        raise ValueError(
            "All the choices are one worker's. Intervals need at least two workers."
        )

    top = maximise(contrasts, list(features))
    covariance = top.covariance()
    # A jackknife in one step: how far the coefficients would move without each worker. For
    # equally busy workers it is the usual sandwich, which is too small when a few do the most.
    shares = np.bincount(worker) / len(worker)
    pulls = covariance @ [np.bincount(worker, score) for score in top.scores] / (1 - shares)
    variances = (pulls**2).sum(axis=1) * (len(distinct) - 1) / len(distinct)
    sampled = bool(sizes.max() > limit)
    note = f"{len(worker):,} choices by {len(distinct):,} workers. "
    note += f"Choice sets were sampled down to about {limit} campaigns. " * sampled
    return ChoiceModel(
        features=dict(features),
        coefficients=pd.Series(top.coefficients, list(features)),
        clustered_errors=pd.Series(np.sqrt(variances), list(features)),
        independent_errors=pd.Series(np.sqrt(np.diag(covariance)), list(features)),
        log_likelihood=top.log_likelihood,
        null_log_likelihood=-float(sum(np.log(batch.sizes).sum() for batch in contrasts)),
        choices=len(worker),
        workers=len(distinct),
        outside=sets.outside,
        effective_workers=1 / float(shares @ shares),
        sampled=sampled,
        note=(note + sets.note).strip(),
    )


def _limit(sizes: np.ndarray, alternatives: int | None, features: int) -> float:
    if alternatives is None:
        limit = np.inf if sizes.sum() <= EXACT_PAIRS else max(5, EXACT_PAIRS // len(sizes))
    elif isinstance(alternatives, Integral) and alternatives >= 2:
        limit = alternatives
    else:
        raise ValueError(
            f"alternatives must be a whole number from 2 up; got {alternatives!r}."
        )
    if (numbers := np.minimum(sizes, limit).sum() * features) > MAX_NUMBERS:
        raise ValueError(
            f"This fit would hold {numbers:,.0f} numbers, and the limit is {MAX_NUMBERS:,}. "
            "Use fewer features or alternatives, or some of the workers (split_workers)."
        )
    return limit


def _contrasts(batch: Batch, beliefs: list[Belief]) -> Contrasts:
    values = np.array([batch.beliefs(belief) for belief in beliefs], dtype=float)
    chosen = values[:, batch.chosen].repeat(batch.sizes, axis=1)
    values -= chosen
    values[np.abs(values) <= 1e-14 * chosen] = 0  # equal texts' cosines differ by rounding
    return Contrasts(values, batch.sizes)
