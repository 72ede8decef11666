"""Exact availability: what each worker could have chosen, and the evidence given that."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from crowdlab._progress import progress
from crowdlab._result import Result
from crowdlab.trails.hypotheses.algebra import Hypothesis, named_hypotheses
from crowdlab.trails.hypotheses.beliefs import Belief
from crowdlab.trails.hyptrails.comparison import Evidence
from crowdlab.trails.hyptrails.dirichlet import concentrations
from crowdlab.trails.transitions import Choices, Steps, Trails

PAIRS_AT_A_TIME = 2**16


class Batch(NamedTuple):
    """Some choices and their alternatives; each choice takes up ``sizes`` consecutive pairs."""

    choices: NDArray  # positions in Trails.choices
    sizes: NDArray
    chosen: NDArray  # the pair that each choice went to
    source: NDArray
    target: NDArray
    time: NDArray

    def beliefs(self, belief: Belief) -> NDArray[np.float64]:
        """The raw belief in each pair."""
        values = belief.at_time(self.source, self.target, self.time)
        if not np.isfinite(values.sum()):
            raise ValueError("The beliefs are too large to add up. Scale the weights down.")
        return values


@dataclass(frozen=True, repr=False, eq=False)
class ChoiceSets(Result):
    """For each transition: how many campaigns were on offer, and was the chosen one open?"""

    data: Trails
    sizes: NDArray[np.int64]
    early: NDArray[np.bool_]
    late: NDArray[np.bool_]

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Which transitions went to a campaign in their choice set."""
        return ~(self.early | self.late)

    @property
    def outside(self) -> int:
        """The number of transitions that did not, and so cannot be scored."""
        return int(np.count_nonzero(~self.inside))

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of picking at random, over the choices inside their sets."""
        return -float(np.log(self.sizes[self.inside]).sum())

    @property
    def note(self) -> str:
        """A sentence on the choices that cannot be scored, if there are any."""
        note = f"Choices left out as their campaign was not open: {self.outside:,}."
        return note if self.outside else ""

    def to_frame(self) -> pd.DataFrame:
        """A row per transition, indexed by its position in the log."""
        columns = {"alternatives": self.sizes, "early": self.early, "late": self.late}
        return pd.DataFrame(columns, pd.Index(self.data.choices.row, name="row")).sort_index()

    def summary(self) -> pd.DataFrame:
        """How many choices fall inside and outside their sets."""
        counts = {"inside": self.inside.sum(), "before the start": self.early.sum()}
        counts |= {"after the end": self.late.sum(), "mean set size": self.sizes.mean()}
        return pd.DataFrame(counts, index=["choices"])

    def batches(self, limit: float = np.inf, seed: int | None = 0) -> Iterator[Batch]:
        """Go through the choices inside their sets, in order of time.

        A set of more than ``limit`` campaigns is dealt at random into hands of about that many
        at most, and the hand with the chosen campaign is kept. As the deal ignores the choice,
        a conditional logit holds within the hand, with the same coefficients.
        """
        choices, (start, end) = self.data.choices, self.data.intervals
        order = np.flatnonzero(self.inside)
        if not order.size:
            raise ValueError(
                "No choice went to a campaign that was open at the time. Check that the log "
                "and the campaigns' start and end use the same time zone."
            )
        order = order[np.argsort(choices.time[order], kind="stable")]
        hands = np.ceil(self.sizes / limit).clip(1).astype(np.intp)
        by_start = np.argsort(start, kind="stable")
        started = np.searchsorted(start[by_start], choices.time[order], side="right")
        # A batch is also cut as campaigns start, lest most of its candidates be closed.
        work = np.cumsum(self.sizes[order] / hands[order]) + 256 * started
        cuts = np.flatnonzero(np.diff(work // PAIRS_AT_A_TIME)) + 1
        steps, rng = _steps(self.data), np.random.default_rng(seed)
        done = pd.Index(steps.worker * np.int64(len(start)) + steps.campaign)
        candidates, place, added = by_start[:0], np.zeros(len(start), np.intp), 0
        parts = zip(np.split(order, cuts), started[np.append(cuts, 0) - 1], strict=True)
        for part, posted in progress(parts, "Choice sets", len(cuts) + 1):
            candidates = np.concatenate([candidates, by_start[added:posted]])
            candidates = rng.permutation(candidates[end[candidates] >= choices.time[part[0]]])
            place[candidates], added = np.arange(len(candidates)), posted
            part = part[np.argsort(choices.source[part], kind="stable")]
            worker, source, chosen, time, _ = Choices(*(field[part] for field in choices))

            owner, cards = _deal(place[chosen], hands[part], len(candidates))
            target, moment = candidates[cards], time[owner]
            offered = (start[target] <= moment) & (moment <= end[target])
            if not self.data.repeats:
                keys = worker * np.int64(len(start))
                step = done.get_indexer(keys[owner] + target)  # -1 if never done
                offered &= (step < 0) | (step >= done.get_indexer(keys + chosen)[owner])
            owner, target = owner[offered], target[offered]
            picked = np.flatnonzero(target == chosen[owner])
            yield Batch(part, np.bincount(owner), picked, source[owner], target, time[owner])


def choice_sets(data: Trails) -> ChoiceSets:
    """Find what was on offer at each transition, and the choices that fall outside it.

    The choice set at time t holds the campaigns with ``start <= t <= end`` that the worker
    has not done before. If the trails allow repeats, it holds those done before as well.

    >>> from crowdlab.trails import example
    >>> log = pd.DataFrame({"worker": "w", "campaign": list("abc"), "time": [0, 3, 6]})
    >>> choice_sets(Trails.from_log(log, example().campaigns)).to_frame()
         alternatives  early   late
    row
    1               2  False  False
    2               0  False   True
    """
    steps, choices = _steps(data), require_choices(data)
    start, end = data.intervals
    moments, moment = np.unique(steps.time, return_inverse=True)
    opens, closes = np.searchsorted(moments, start), np.searchsorted(moments, end, "right")
    sizes = _coverage(opens, closes, len(moments))[moment]
    if not data.repeats:  # a step takes its campaign from the worker's later sets
        trail = steps.worker * np.int64(len(moments))
        first, last = (
            np.searchsorted(trail + moment, trail + bound[steps.campaign])
            for bound in (opens, closes)
        )
        sizes -= _coverage(np.maximum(first, np.arange(len(first)) + 1), last, len(first))
    sizes = sizes[1:][steps.worker[1:] == steps.worker[:-1]]
    early, late = choices.time < start[choices.target], choices.time > end[choices.target]
    return ChoiceSets(data, sizes, early, late)


@dataclass(frozen=True, repr=False, eq=False)
class ExactEvidence(Evidence):
    """Evidence over the exact choice sets, with the number of choices ``outside`` them."""

    outside: int
    note: str

    title = "Log evidence over the exact choice sets (higher is better)"


def exact_evidence(
    data: Trails, hypotheses: dict[str, Hypothesis], k: ArrayLike | None = None
) -> ExactEvidence:
    """Score hypotheses against the campaigns that were really on offer at each choice.

    Each choice is a row of its own, with pseudo counts 1 + K p over its n alternatives, so it
    has probability (1 + K p) / (n + K), or 1 / n if none of them has any belief. Leave
    ``overlap()`` out: `uniform` is the baseline. Compare rankings with `evidence`, not values.

    >>> from crowdlab.trails import example, prefer
    >>> log = pd.DataFrame({"worker": "w", "campaign": ["a", "c"], "time": [0, 3]})
    >>> data = Trails.from_log(log, example().campaigns)
    >>> np.exp(exact_evidence(data, {"pay": prefer("payment")}, k=[0, 2]).log_evidence.T)
    array([[0.5  , 0.625]])
    """
    sets = choice_sets(data)
    values = concentrations(k, len(data.campaigns))
    beliefs = [hypothesis.bind(data) for hypothesis in named_hypotheses(hypotheses).values()]
    gains = np.zeros((len(values), len(beliefs)))
    for batch in sets.batches():
        for column, belief in enumerate(beliefs):
            raw = batch.beliefs(belief)
            totals = np.add.reduceat(raw, np.cumsum(batch.sizes) - batch.sizes)
            believed = totals > 0
            p, n = raw[batch.chosen[believed]] / totals[believed], batch.sizes[believed]
            ratios = (1 + np.outer(values, p)) / (1 + values[:, None] / n)
            gains[:, column] += np.log(ratios).sum(axis=1)
    return ExactEvidence(
        values, tuple(hypotheses), sets.log_likelihood + gains, sets.outside, sets.note
    )


def require_choices(data: Trails) -> Choices:
    """The individual transitions, or an error that says why there are none."""
    if not isinstance(data, Trails):
        raise ValueError("Count the transitions first, with Trails.from_log(log, campaigns).")
    if not data.choices.row.size:
        raise ValueError("There are no transitions: no worker has done two campaigns.")
    return data.choices


def _steps(data: Trails) -> Steps:
    require_choices(data)
    assert data.steps is not None
    return data.steps


def _coverage(first: NDArray, last: NDArray, size: int) -> NDArray[np.int64]:
    """How many of the ranges ``first[n]:last[n]`` cover each position."""
    first = np.minimum(first, last)
    changes = np.bincount(first, minlength=size + 1) - np.bincount(last, minlength=size + 1)
    return np.cumsum(changes)[:size]


def _deal(held: NDArray, hands: NDArray, cards: int) -> tuple[NDArray, NDArray]:
    """Deal ``range(cards)`` round each number of hands; list the hand that has ``held``."""
    first = held % hands
    counts = -((first - cards) // hands)
    owner = np.repeat(np.arange(len(held)), counts)
    turn = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    return owner, first[owner] + turn * hands[owner]
