"""Demographic summaries of the worker file: margins and two-way tables, with no small cell."""

import pandas as pd

from crowdlab import datasets

SMALLEST_CELL = 10  # workers
COUNTRIES = 25


def pooled(column, keep):
    return column.where(column.isin(keep), "other")


def count(workers, *by):
    """Workers and their answers in each cell, none of which may be small."""
    table = workers.groupby(list(by), as_index=False)["answers"].agg(
        workers="size", answers="sum"
    )
    if table["workers"].min() < SMALLEST_CELL:
        raise ValueError(f"A cell of {by} has under {SMALLEST_CELL} workers: pool further.")
    return table


def tables() -> dict[str, pd.DataFrame]:
    workers = datasets.mturk_workers()
    ranking = workers.groupby("country")["answers"].sum().nlargest(COUNTRIES).index
    statuses = ["single", "married", "cohabitating", "divorced", "engaged"]
    workers = workers.assign(
        country=pooled(workers["country"], ranking),
        birth_year=workers["birth_year"].clip(1940, 1999),
        marital_status=pooled(workers["marital_status"], statuses),
    )

    def countries(top):
        return workers.assign(country=pooled(workers["country"], ranking[:top]))

    # The last year of each five-year band; the first and last bands are open-ended.
    born_by = ((workers["birth_year"] + 4) // 5 * 5).clip(lower=1950)
    households = workers.assign(marital_status=pooled(workers["marital_status"], statuses[:2]))
    return {
        "workers_by_country": count(workers, "country"),
        "workers_by_birth_year": count(workers, "birth_year"),
        "workers_by_marital_status": count(workers, "marital_status"),
        "workers_by_country_and_gender": count(countries(8), "country", "gender"),
        "workers_by_country_and_birth": count(
            countries(2).assign(born_by=born_by), "country", "born_by"
        ),
        "workers_by_country_and_income": count(countries(2), "country", "income"),
        "workers_by_household": count(households, "marital_status", "household_size"),
    }
