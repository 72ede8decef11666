"""Beta regression of the shape of Table 1, against statsmodels called directly."""

import numpy as np
import pandas as pd
from scipy.special import expit
from statsmodels.othermod.betareg import BetaModel

from benchmarks.harness import Job, Peer, benchmark
from crowdlab import population

ROWS = {"small": 400, "paper": 39_453, "10x": 394_530}
LEVELS = {"country": 6, "gender": 2, "income": 8, "household": 5, "marital": 6}


def workers(rows):
    """Table 1's predictors and response: most workers answer once, and a few very often."""
    rng = np.random.default_rng(2018)
    data = pd.DataFrame(
        {name: rng.choice(list("abcdefgh")[:levels], rows) for name, levels in LEVELS.items()}
    )
    data["age"] = rng.integers(18, 70, rows)
    mean = expit(-3.5 + 0.4 * (data["country"] == "b") + 0.006 * data["age"])
    repeats = rng.binomial(28, rng.beta(7 * mean, 7 * (1 - mean)))
    return data.assign(y=(repeats / 28 * (rows - 1) + 0.5) / rows)


@benchmark("Beta regression (Table 1)")
def beta_regression(size):
    data, predictors = workers(ROWS[size]), [*LEVELS, "age"]

    def directly():
        # Indicator columns from pandas: statsmodels' formulas would be slower.
        design = pd.get_dummies(data[predictors], drop_first=True, dtype=float).assign(one=1.0)
        fit = BetaModel(data["y"], design).fit(disp=False)
        return fit.conf_int()

    def agrees(ours, theirs):
        interval = theirs.loc["country_b"]
        return np.allclose(ours.loc["country = b", ["low", "high"]], interval, atol=1e-3)

    return Job(
        run=lambda: population.beta_regression(data, "y", predictors).to_frame(),
        input=f"{len(data):,} workers, 24 terms",
        peer=Peer("statsmodels", agrees, directly, speedup=1),
        max_seconds=1 if size == "paper" else None,
    )
