"""How often the open-population intervals hold the truth, where the model is right."""

import pandas as pd
from joblib import Parallel, delayed

from crowdlab import population, simulate

RUNS, SIZE, SURVIVAL = 500, 3000, 0.85
ENTRY = [0.37] + [0.09] * 7
PRESENT_ON_THIRD = SIZE * (ENTRY[0] * SURVIVAL**2 + ENTRY[1] * SURVIVAL + ENTRY[2])


def replicate(seed):
    """A row for each interval of one run: the model, the quantity, its truth and the fit."""
    alike = simulate.histories(SIZE, ENTRY, SURVIVAL, capture=0.3, seed=seed)
    mixed = simulate.histories(SIZE, ENTRY, SURVIVAL, [0.2, 0.7], share=[0.7, 0.3], seed=seed)
    size, survival = ("size", "all", "all"), ("survival", "all", "all")
    studies = {
        "Cormack-Jolly-Seber": (
            population.cormack_jolly_seber(alike),
            {"survival": (survival, SURVIVAL), "capture": (("capture", "all", "all"), 0.3)},
        ),
        "Jolly-Seber": (
            population.jolly_seber(alike),
            {
                "size": (size, SIZE),
                "arrivals, occasion 3": (("arrivals", "all", 3), SIZE * ENTRY[2]),
                "present, occasion 3": (("present", "all", 3), PRESENT_ON_THIRD),
            },
        ),
        "Jolly-Seber, 2 classes": (
            population.jolly_seber(mixed, entry="constant", classes=2, by_class="capture"),
            {
                "size": (size, SIZE),
                "survival": (survival, SURVIVAL),
                "capture, class 1": (("capture", 1, "all"), 0.2),
                "share, class 1": (("share", 1, "all"), 0.7),
            },
        ),
    }
    rows = []
    for model, (fit, truths) in studies.items():
        table = fit.to_frame()
        for quantity, (label, truth) in truths.items():
            estimate, low, high, _ = table.loc[label]
            rows.append((model, quantity, truth, estimate, low <= truth <= high))
    return rows


def tables():
    runs = Parallel(n_jobs=-1)(delayed(replicate)(seed) for seed in range(RUNS))
    columns = ["model", "quantity", "truth", "estimate", "covered"]
    rows = pd.DataFrame([row for run in runs for row in run], columns=columns)
    table = rows.groupby(["model", "quantity"], sort=False).agg(
        truth=("truth", "first"),
        median=("estimate", "median"),
        coverage=("covered", "mean"),  # a run with no interval counts as a miss
        runs=("covered", "size"),
    )
    for column in ("truth", "median"):
        table[column] = [float(f"{value:.3g}") for value in table[column]]
    return {"open_coverage": table.reset_index()}
