"""Read a log of work, or a table of campaigns, from the files that users have."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdlab.logs.cells import are_clean_ids, as_text, by_value, first_spelling, ids
from crowdlab.logs.files import Source, expand, open_sheets
from crowdlab.logs.layouts import find, plain
from crowdlab.logs.numerals import Numerals
from crowdlab.logs.tables import Table, Wanted, find_table
from crowdlab.logs.times import EXPECTED, to_utc

TIMES = ["time", "start", "end"]


def read_log(
    source: Source | Iterable[Source],
    worker: str | None = None,
    time: str | None = None,
    campaign: str | None = None,
    *,
    dayfirst: bool | None = None,
    timezone: str = "UTC",
    exact_ids: bool = False,
    skip_bad_rows: bool = False,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read who worked when, from a platform's exports or a table of your own.

    Parameters
    ----------
    source
        A CSV, TSV, gzip, Excel or Parquet file, a folder, a pattern such as
        ``"batches/*.csv"``, a DataFrame, or a list of these.
    worker, time, campaign
        The columns to use, where they are not recognised from the header.
    dayfirst
        Whether 03/04/2024 is in April. Needed only if no date in the column tells.
    timezone
        The zone of times for which the file states none, such as ``"Europe/Berlin"``.
    exact_ids
        Keep apart ids that differ in letter case or surrounding space, and labels
        that differ in letter case. By default they take the first spelling.
    skip_bad_rows
        Leave out rows without a usable worker or time, instead of raising an error.
    decimal, sheet
        The decimal mark and the workbook's sheet, if in doubt.
    encoding
        The encoding of the text files that are not Unicode, such as ``"cp1252"``.

    Returns
    -------
    DataFrame
        `worker` (text), `time` (UTC), `campaign` (text) if there is one, and the other
        columns, in the order of the files. A row that an earlier file has is left out.
        ``attrs["reading"]`` lists each file with its columns and its count of rows.

    Examples
    --------
    >>> typed = pd.DataFrame({"Worker ID": ["A7", " a7"], "Date": ["13/3/2024", "2/4/2024"]})
    >>> read_log(typed)
      worker                      time
    0     A7 2024-03-13 00:00:00+00:00
    1     A7 2024-04-02 00:00:00+00:00
    """
    wanted = {"worker": worker, "time": time, "campaign": campaign}
    options = Options(dayfirst, timezone, exact_ids, skip_bad_rows, decimal, encoding, sheet)
    return _read(source, wanted, ["worker", "time"], options)


def read_campaigns(
    source: Source | Iterable[Source],
    campaign: str | None = None,
    start: str | None = None,
    end: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a table with a row per campaign, by the rules and options of `read_log`.

    The result has `campaign` (text), then `start` and `end` (UTC) if the table has
    them, then the other columns. Rows that repeat one another count once.

    Examples
    --------
    >>> read_campaigns(pd.DataFrame({"Task ID": [7], "Start": ["13 Mar 2024"], "Pay": [0.2]}))
      campaign                     start  Pay
    0        7 2024-03-13 00:00:00+00:00  0.2
    """
    wanted = {"campaign": campaign, "start": start, "end": end}
    table = _read(source, wanted, ["campaign"], Options(**options))
    if table["campaign"].is_unique:
        return table
    table = table.drop_duplicates(ignore_index=True)
    repeated = table["campaign"][table["campaign"].duplicated()]
    if len(repeated):
        rows = table[table["campaign"] == repeated.iloc[0]]
        differing = list(rows.columns[rows.nunique(dropna=False) > 1])
        raise ValueError(
            f"Campaign {repeated.iloc[0]!r} has {len(rows)} rows, which differ in {differing}. "
            "Keep one row per campaign, or name the column of ids with campaign=."
        )
    return table


class Options(NamedTuple):
    """The choices that both readers take; see `read_log`."""

    dayfirst: bool | None = None
    timezone: str = "UTC"
    exact_ids: bool = False
    skip_bad_rows: bool = False
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def _read(
    source: Source | Iterable[Source], wanted: Wanted, required: list[str], options: Options
) -> pd.DataFrame:
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {options.decimal!r}.")
    frames, reading, separators = [], [], set()
    for item in expand(source):
        table = find_table(open_sheets(item, options.encoding), options.sheet, wanted, required)
        frames.append(_interpret(table, required, options))
        counts = {"rows": len(table.rows), "skipped": len(table.rows) - len(frames[-1])}
        reading.append({"file": table.sheet.name, **table.columns, **counts, "repeated": 0})
        separators.add(table.sheet.separator)
    if not any(map(len, frames)):
        names = ", ".join(str(entry["file"]) for entry in reading) or "an empty list"
        raise ValueError(f"There are no usable rows of data in {names}.")

    def finish(text: pd.Series, name: str) -> pd.Series:
        if name not in wanted:
            text = numerals.convert(text, name)
        return first_spelling(text) if text.dtype == "str" and not options.exact_ids else text

    joined = _stack(frames)
    numerals = Numerals.from_table(joined, separators, options.decimal)
    roles = [role for role in wanted if role in joined]
    columns = {name: joined[name] for name in [*roles, *joined.columns.drop(roles)]}
    for name, cells in columns.items():
        if cells.dtype == "str" and (name not in roles or len(frames) > 1):
            columns[name] = by_value(cells, partial(finish, name=name))
    result = pd.DataFrame(columns, copy=False)
    if len(frames) > 1:
        files = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
        repeated = _in_earlier_file(result[roles] if "worker" in wanted else result, files)
        for number, count in Counter(files[repeated]).items():
            reading[number]["repeated"] = count
        result = result[~repeated].reset_index(drop=True)
    result.attrs = {"reading": reading}
    return result


def _interpret(table: Table, required: Sequence[str], options: Options) -> pd.DataFrame:
    """One file's rows, with the columns that play a role under the role's name."""
    _join_date_and_clock(table)
    columns = _times(table, options)
    for role in [role for role in table.columns if role not in TIMES]:
        convert = partial(ids, exact=options.exact_ids, single=role == "worker")
        text = as_text(table[role])
        columns[role] = text if are_clean_ids(text) else by_value(text, convert)
        if role in required:
            table.reject(role, columns[role].isna(), f"the id of one {role}")
    faulty = table.faulty_rows(allowed=options.skip_bad_rows)
    rest = table.rows.drop(columns=list(table.columns.values()))
    rest = rest.rename(columns={role: f"{role} (original)" for role in columns})
    frame = pd.concat([pd.DataFrame(columns, copy=False), rest], axis=1)
    return frame.drop(faulty, errors="ignore") if len(faulty) else frame


def _times(table: Table, options: Options) -> dict[str, pd.Series]:
    """Read start and end as one column, so that they share an order of day and month."""
    roles = [role for role in TIMES if role in table.columns]
    if not roles:
        return {}
    zone = table.zones.get(table.columns[roles[0]], options.timezone)
    cells = pd.concat([table[role] for role in roles], ignore_index=True)
    try:
        parsed = to_utc(cells, zone, options.dayfirst)
    except ValueError as error:
        name = table.columns[roles[0]]
        raise ValueError(f"{table.sheet.name}, column {name!r}: {error}") from None
    times, size = {}, len(table.rows)
    for position, role in enumerate(roles):
        times[role] = parsed.iloc[position * size :][:size].set_axis(table.rows.index)
        table.reject(role, times[role].isna(), EXPECTED)
    if len(roles) == 2:
        table.reject("end", times["end"] < times["start"], "at or after the start")
    return times


def _join_date_and_clock(table: Table) -> None:
    """People often type the day in one column and the time of day in the next."""
    day = find(list(table.rows.columns), ["date", "day"])
    if day and "time" in table.columns:
        clock = r"\s*\d\d?:\d\d[^/-]*"
        if as_text(table["time"].head(100)).str.fullmatch(clock).any():
            stamps = as_text(table.rows[day]) + " " + as_text(table["time"]).fillna("")
            table.rows = table.rows.assign(**{table.columns["time"]: stamps}).drop(columns=day)


def _stack(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Put files below one another, matching their columns whatever the letter case."""
    spellings: dict[str, str] = {}
    aligned = []
    for frame in filter(len, frames):
        known = {name: spellings.get(plain(name), name) for name in frame.columns}
        aligned.append(frame.rename(columns={a: b for a, b in known.items() if b not in frame}))
        spellings = {plain(name): name for name in frame.columns} | spellings
    joined = pd.concat(aligned, ignore_index=True)
    mixed = [
        name for name in joined.columns if len(aligned) > 1 and joined[name].dtype == object
    ]
    return joined.assign(**{name: as_text(joined[name]) for name in mixed})


def _in_earlier_file(keys: pd.DataFrame, files: NDArray) -> NDArray[np.bool_]:
    """Mark the rows that an earlier file has. Repeats within one file are separate tasks."""
    event = keys.groupby(list(keys.columns), dropna=False, sort=False).ngroup()
    turn = event.groupby([files, event], sort=False).cumcount()
    return pd.DataFrame({"event": event, "turn": turn}).duplicated().to_numpy()
