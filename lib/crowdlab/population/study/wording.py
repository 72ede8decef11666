"""The sentences in which an assessment reports what it found."""

import math

from crowdlab.population.estimate import Estimate
from crowdlab.population.open.fits import OpenEstimate

MIN_RECAPTURES = 10  # workers seen on more than one occasion

CLOSED_METHOD = "We used the estimator of Chao (1987), allowing for occasions of unequal size."
OPEN_METHOD = (
    "We fitted Jolly-Seber models (Schwarz and Arnason 1996; with latent classes, Pledger et "
    "al. 2010) with capture or entry varying by occasion, and report the finite estimate with "
    "the lowest AIC."
)


def obstacle(occasions: int, again: int, may_return: bool, locked: bool) -> str:
    """Why no estimate is possible, or nothing if one is."""
    if not may_return:
        return "The study kept earlier participants out, so their absence says nothing."
    if occasions < 2 and locked:
        return "The log is too short for its lock: few workers have had the chance to return."
    if occasions < 2:
        return (
            "The log is one wave, and it takes a second to see who comes back. If it holds "
            "several rounds, give the time from one to the next as the period."
        )
    if again < MIN_RECAPTURES:
        count = f"Only {again} of the workers" if again else "Nobody"
        return (
            f"{count} came back on a later occasion, and it takes {MIN_RECAPTURES}. Either the "
            "study kept earlier participants out, or the sample is too small for its pool."
        )
    return ""


def headline(lead: Estimate, is_floor: bool, fit: OpenEstimate | None) -> str:
    """The estimate, and what it counts."""
    if math.isinf(lead.size):
        return (
            f"The log sets no upper limit on the pool ({lead.method}; from {lead.low:,.0f} up)."
        )
    high = f"to {lead.high:,.0f}" if math.isfinite(lead.high) else "upwards"
    source = f"({lead.method}; 95% interval {lead.low:,.0f} {high})"
    if fit is None:
        amount = "at least" if is_floor else "about"
        return f"The pool held {amount} {lead.size:,.0f} workers {source}."
    return (
        f"About {lead.size:,.0f} workers were in the pool on one occasion or more {source}, "
        f"and about {fit.present['estimate'].median():,.0f} on a typical occasion. The total "
        "misses some whose stay was shorter than the time between occasions."
    )


def caveats(fit: OpenEstimate | None, leaving: str, unequal: str, returned: float) -> str:
    """What a reader of the headline must know; `returned` is the share seen again."""
    text = ""
    if leaving == "cannot tell":
        text += (
            " This assumes that nobody left, which the log cannot confirm; turnover could put "
            "it too high."
        )
    if unequal == "yes":
        text += (
            " Propensities differ, and workers who almost never answer cannot be counted, so "
            "the pool may be much larger."
        )
    if unequal == "cannot tell":
        text += (
            " The log cannot show whether propensities differ; if they do, the pool may be "
            "larger."
        )
    if fit is not None and (fit.p_values < 0.01).any():
        text += " The model fails its test of fit, so the interval is too narrow."
    if returned < 0.03:
        text += (
            " Very few came back: if anything kept earlier participants out, the estimate is "
            "void."
        )
    return text
