"""Find the table in a sheet: its header, the columns that we need, and its rows of data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from crowdlab.logs.cells import as_text
from crowdlab.logs.files import Sheet
from crowdlab.logs.layouts import NAMES, find, plain

HEADER_WITHIN = 50  # rows
Wanted = Mapping[str, str | None]  # for each role, the column that the user named, if any


@dataclass
class Table:
    """Rows of data under their header, indexed by their row in the sheet.

    `columns` gives the column that plays each role. `zones` holds the time zones that
    the file states, by column. `faults` pairs the cells that cannot be used with the reason.
    """

    sheet: Sheet
    rows: pd.DataFrame
    columns: dict[str, str]
    zones: dict[str, str] = field(default_factory=dict)
    faults: list[tuple[pd.Series, str]] = field(default_factory=list)

    def __getitem__(self, role: str) -> pd.Series:
        return self.rows[self.columns[role]]

    def reject(self, role: str, unusable: pd.Series, expected: str) -> None:
        """Note the rows whose cell for this role is not what was expected."""
        reason = f"in column {self.columns[role]!r} is not {expected}"
        self.faults.append((self[role][unusable], reason))

    def faulty_rows(self, allowed: bool) -> pd.Index:
        """The rows with a fault. Unless such rows are allowed, the first is an error."""
        faults = [fault for fault in self.faults if len(fault[0])]
        rows = pd.Index(sorted({row for cells, _ in faults for row in cells.index}), dtype=int)
        if faults and not allowed:
            cells, reason = min(faults, key=lambda fault: fault[0].index[0])
            value = as_text(cells.head(1)).fillna("").iloc[0][:80]
            role = {name: role for role, name in self.columns.items()}.get(str(cells.name))
            other = f", name another column with {role}=" if role else ""
            raise ValueError(
                f"{self.sheet.name}, {self.sheet.place(rows[0])}: "
                f"{repr(value) if value else 'the empty cell'} {reason}. Correct it{other}, "
                f"or pass skip_bad_rows=True to leave out such rows ({len(rows):,} here)."
            )
        return rows


def find_table(
    sheets: Mapping[str, Sheet], title: str | None, wanted: Wanted, required: Sequence[str]
) -> Table:
    """The table of the one sheet that has the required columns and any that were named."""
    needed = [role for role, name in wanted.items() if name or role in required]
    if title is not None and "" not in sheets:
        if title not in sheets:
            raise ValueError(f"There is no sheet {title!r}; the sheets are {list(sheets)}.")
        sheets = {title: sheets[title]}
    tables = {name: _table(sheet, wanted, needed) for name, sheet in sheets.items()}
    complete = [name for name, table in tables.items() if set(needed) <= set(table.columns)]
    if len(complete) > 1:
        name = sheets[complete[0]].name
        raise ValueError(
            f"{name} is one of several that fit, {complete}. Pick one with sheet=."
        )
    if not complete:
        table = max(tables.values(), key=lambda table: len(table.columns))
        role = next(role for role in needed if role not in table.columns)
        missing = repr(wanted[role]) if wanted[role] else f"for the {role}"
        raise ValueError(
            f"{table.sheet.name} has no column {missing}. "
            f"Name one with {role}=; the columns are {list(table.rows.columns[:60])}."
        )
    return tables[complete[0]]


def _table(sheet: Sheet, wanted: Wanted, needed: Sequence[str]) -> Table:
    grid = sheet.grid
    if sheet.typed or grid.empty:
        header = _distinct([str(name) for name in grid.columns])
        table = Table(sheet, grid.set_axis(header, axis=1), _roles(header, wanted))
    else:
        top = [
            [cell.strip() for cell in row if isinstance(cell, str)]
            for row in grid.head(HEADER_WITHIN).to_numpy()
        ]
        start = _header_row(top, wanted, needed)
        header, body = _distinct(top[start]), grid.iloc[start + 1 :]
        rows = body.iloc[:, : len(header)].set_axis(header, axis=1)
        table = Table(sheet, rows, _roles(header, wanted))
        for _, cells in body.iloc[:, len(header) :].items():
            reason = f"lies beyond the header's {len(header)} fields"
            table.faults.append((cells[~_blank(cells)], reason))
        unnamed = [name for name, cell in zip(header, top[start], strict=True) if not cell]
        table.rows = table.rows.drop(columns=[n for n in unnamed if _blank(rows[n]).all()])
    if table.columns:
        _drop_empty_and_header_rows(table)
    if not sheet.typed:
        _drop_labels(table)
    return table


def _roles(header: Sequence[str], wanted: Wanted) -> dict[str, str]:
    """The column for each role. One that the user named is no candidate for another role."""
    named = {role: find(header, [name]) for role, name in wanted.items() if name}
    free = [name for name in header if name not in named.values()]
    found = {role: named.get(role, find(free, NAMES[role].split())) for role in wanted}
    return {role: name for role, name in found.items() if name}


def _header_row(top: list[list[str]], wanted: Wanted, needed: Sequence[str]) -> int:
    """The header has most of the names we look for; failing any, it is the first wide row."""

    def rank(cells: list[str]) -> tuple[int, int, int]:
        roles, filled = _roles(cells, wanted), sum(map(bool, cells))
        return (
            sum(role in roles for role in needed),
            len(roles),
            filled if roles else filled > 1,
        )

    best = max(top, key=rank)
    for row, cells in enumerate(top):  # a wider export may be pasted below the first
        names = set(cells) - {""}
        if len(names) > 1 and names <= set(best) and rank(cells)[0] == len(needed):
            return row
    return top.index(best)


def _distinct(names: list[str]) -> list[str]:
    """Name unnamed and repeated columns by their position."""
    header: dict[str, None] = {}
    for position, name in enumerate(names, start=1):
        header[name if name and name not in header else f"{name or 'column'} {position}"] = None
    return list(header)


def _drop_labels(table: Table) -> None:
    """Qualtrics has a row of labels under the header, then one of JSON with the time zone."""
    rows = table.rows
    for count, cells in enumerate(rows.head(2).to_numpy(na_value=""), start=1):
        row = dict(zip(rows.columns, cells, strict=True))
        echoes = sum(plain(row[name]) == plain(name) for name in table.columns.values())
        labels = count == 1 and (echoes > 1 or row.get("StartDate") == "Start Date")
        if labels or '"ImportId"' in "".join(cells):
            table.rows = rows.iloc[count:]
            for name, cell in row.items():
                if zone := re.search(r'"timeZone":\s*"([^"]+)"', cell):
                    table.zones[name] = zone[1].replace("\\", "")


def _drop_empty_and_header_rows(table: Table) -> None:
    """Headers recur where exports were pasted below one another."""
    name = next(iter(table.columns.values()))
    suspect = _blank(table.rows[name]) | (table.rows[name] == name)
    if suspect.any():
        suspects = table.rows[suspect]
        empty = suspects.apply(_blank).all(axis=1)
        names = list(table.columns.values())
        headers = (suspects[names].astype(object) == names).all(axis=1)
        table.rows = table.rows.drop(suspects.index[empty | headers])


def _blank(cells: pd.Series) -> pd.Series:
    if not isinstance(cells.dtype, pd.StringDtype):
        return cells.isna() | (cells == "")
    return cells.isna() | (cells == "") | cells.str.isspace()
