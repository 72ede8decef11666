"""Workers by times seen within each demographic group, from the worker file."""

import pandas as pd

from crowdlab import datasets

MOST = 4  # Chao's bound needs no detail beyond three, and pooling leaves no small cell


def tables():
    workers = datasets.mturk_workers()
    years = [0, 1969, 1979, 1989, 9999]
    decades = ["before 1970", "1970s", "1980s", "1990 or later"]
    status, income = workers["marital_status"], workers["income"]
    top = ["$60,000-$74,999", "$75,000-$99,999", "$100,000 or more"]
    groupings = {
        "gender": workers["gender"],
        "born": pd.cut(workers["birth_year"], years, labels=decades),
        "marital status": status.where(status.isin(["single", "married"]), "other"),
        "household income": income.isin(top).map({True: "USD 60,000 up", False: "lower"}),
    }
    times = workers["answers"].clip(upper=MOST).rename("times_seen")
    counts = {
        name: workers.groupby([group.rename("group"), times]).size()
        for name, group in groupings.items()
    }
    table = pd.concat(counts, names=["variable"]).rename("workers").reset_index()
    return {"capture_frequencies_by_group": table}
