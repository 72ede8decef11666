"""Delimited text, such as CSV and TSV, as a grid with a row per record."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable

import charset_normalizer
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]  # more would confuse short files
SAMPLE = 20_000  # bytes from which the separator and the usual width are told
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
LINE_BREAK = r"\r\n|\r|\n"


def read_delimited(raw: bytes, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells as text, missing beyond the end of a short row, and the separator."""
    data = _utf8(raw, encoding)
    sample = data[:SAMPLE].decode(errors="ignore").replace("\0", "")
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    if f'{separator} "' in sample:  # pyarrow only honours a quote that opens the field
        data = re.sub(rb'("[^"]*")|(?<=[%b]) +' % separator.encode(), rb"\1", data)
    rows = clevercsv.reader(sample.splitlines(keepends=True), delimiter=separator)
    widths = Counter(max(len(row), 1) for row in rows)
    grid = _grid(data, separator, max(widths, key=widths.__getitem__, default=1))
    if b'"' in data and data.count(b'"') % 2:
        _refuse_open_quote(grid)
    return grid, separator


def line_number(grid: pd.DataFrame, row: int) -> int:
    """The line of the file on which a row starts; cells may hold line breaks."""
    return row + 1 + sum(int(grid[c].iloc[:row].str.count(LINE_BREAK).sum()) for c in grid)


def _utf8(raw: bytes, encoding: str | None) -> bytes:
    readings = charset_normalizer.from_bytes(
        raw,
        cp_isolation=[encoding] if encoding else ENCODINGS,
        threshold=np.inf,  # a table is not prose, so no reading is too untidy
        preemptive_behaviour=False,
    )
    if not readings:
        raise ValueError("the text cannot be decoded. Name its encoding, as encoding='cp932'.")
    return min(readings, key=lambda reading: reading.encoding != "utf_8").output()


def _grid(data: bytes, separator: str, usual_width: int) -> pd.DataFrame:
    """pyarrow parses one width at a time: the usual one, then each of the others."""
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: csv.InvalidRow) -> str:
        others[row.actual_columns][row.number - 1] = row.text
        return "skip"

    _check_size(1, usual_width)
    usual = _parse(data, separator, usual_width, set_aside)
    if not others:
        return usual
    aside = [row for rows in others.values() for row in rows]
    _check_size(len(usual) + len(aside), max(usual_width, *others))
    parts = [usual.set_axis(np.delete(np.arange(len(usual) + len(aside)), aside))]
    for width, rows in others.items():
        text = "\n".join(rows.values()).encode()
        parts.append(_parse(text, separator, width).set_axis(list(rows)))
    return pd.concat(parts).sort_index().astype("str")


def _parse(
    data: bytes, separator: str, width: int, uneven: Callable[..., str] | None = None
) -> pd.DataFrame:
    names = [str(position) for position in range(width)]
    table = csv.read_csv(
        pa.BufferReader(data),
        # Rows are only numbered on a single thread.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=uneven,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas()


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"{columns:,} columns are too many. The limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells; export fewer columns."
        )


def _refuse_open_quote(grid: pd.DataFrame) -> None:
    """A quote that is never closed swallows the rows below it."""
    spanning = grid.apply(lambda column: column.str.contains(LINE_BREAK)).any(axis=1)
    if spanning.any():
        line = line_number(grid, int(np.flatnonzero(spanning)[0]))
        raise ValueError(f'a quote (") on line {line} or below is never closed. Close it.')
