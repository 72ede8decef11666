"""Delimited text, such as CSV and TSV, as a grid with a row per record."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import islice

import chardet
import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
CODE_PAGES = ["cp1252", "mac-roman", "cp1250", "cp1251", "cp1254", "cp932", "gbk"]
ACCENTED = re.compile(rb"[\x80-\xff][A-Za-z\x80-\xff ]*")
SAMPLE_BYTES, SAMPLE_LINES = 20_000, 60  # from which the separator and the usual width are told
MAX_ROW_BYTES = 8_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 500_000_000
LINE_BREAK = r"\r\n|\r|\n"


def read_delimited(raw: bytes, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells as text, missing beyond the end of a short row, and the separator."""
    data = _utf8(raw, encoding).replace(b"\0", b"")  # NUL pads fixed-width exports
    if not data:
        raise ValueError("it is empty. Export it again.")
    head = data[:SAMPLE_BYTES].splitlines(keepends=True)[:SAMPLE_LINES]
    lines = [line.decode(errors="ignore") for line in head]
    sample = "".join(lines)
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    separator = (dialect and dialect.delimiter) or ","
    if f'{separator} "' in sample:  # pyarrow only honours a quote that opens the field
        data = re.sub(rb'("[^"]*")|(?<=[%b]) +' % separator.encode(), rb"\1", data)
    rows = clevercsv.reader(lines, delimiter=separator)
    widths = Counter(max(len(row), 1) for row in rows)
    grid = _grid(data, separator, max(widths, key=widths.__getitem__, default=1))
    if b'"' in data and len(grid) < data.count(b"\n" if b"\n" in data else b"\r"):
        _refuse_open_quote(data, separator)
    return grid, separator


def line_number(grid: pd.DataFrame, row: int) -> int:
    """The line of the file on which a row starts; cells may hold line breaks."""
    return row + 1 + sum(int(grid[c].iloc[:row].str.count(LINE_BREAK).sum()) for c in grid)


def _utf8(raw: bytes, encoding: str | None) -> bytes:
    """Unicode shows in the bytes. Anything else is Excel's Western text, or must be named."""
    if raw.isascii() and b"\0" not in raw:  # nothing to decode
        return raw
    ended = raw + b"\n\n"  # or a last é would pass for the start of a UTF-8 character
    found = chardet.detect(
        ended, max_bytes=len(ended), include_encodings=UNICODE, no_match_encoding=None
    )
    name = found["encoding"] or encoding or ("cp1252" if _looks_western(raw) else "UTF-8")
    try:
        return raw.decode(name).replace("\ufeff", "").encode()  # a mark for each pasted file
    except UnicodeDecodeError as error:
        before = raw[: error.start + 1].splitlines()
        words = before[-1][-20:] + re.split(rb"[\r\n]", raw[error.start + 1 :][:20])[0]
        readings = [f"  {page}: {words.decode(page, 'replace')!r}" for page in CODE_PAGES]
        raise ValueError(
            f"line {len(before)} is not in {name}, and its bytes read several ways. "
            'Save the file as "CSV UTF-8", or pass the encoding that reads it right, such as '
            "encoding='cp1252':\n" + "\n".join(readings)
        ) from None


def _looks_western(raw: bytes) -> bool:
    """Judge by the text around accents: ids and dates say nothing of the language."""
    found = islice(ACCENTED.finditer(raw), 2_000)
    words = b" ".join(dict.fromkeys(raw[max(0, m.start() - 8) : m.end()] for m in found))
    page = chardet.detect(words, include_encodings=CODE_PAGES)["encoding"] or "ascii"
    partly_utf8 = not words.decode(errors="ignore").isascii()
    return not partly_utf8 and words.decode(page, "replace") == words.decode(
        "cp1252", "replace"
    )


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
    # Rows are only numbered on a single thread.
    reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=MAX_ROW_BYTES)
    parsing = csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=uneven,
    )
    types = dict.fromkeys(names, pa.large_string())
    converting = csv.ConvertOptions(column_types=types, check_utf8=False)
    try:
        return csv.read_csv(pa.BufferReader(data), reading, parsing, converting).to_pandas()
    except pa.ArrowInvalid as error:
        advice = f'A row holds {MAX_ROW_BYTES:,} bytes at most. Is a quote (") never closed?'
        raise ValueError(f"{error}. {advice}") from error


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise ValueError(
            f"{columns:,} columns are too many. The limits are {MAX_COLUMNS:,} columns and "
            f"{MAX_CELLS:,} cells; export fewer columns."
        )


def _refuse_open_quote(data: bytes, separator: str) -> None:
    """A quote that opens a cell, and is not closed at a cell's end, swallows the rows below."""
    inside = rf"[^{separator}\r\n]"
    quoted, on_one_line = r'"(?:[^"]++|"")*+"', r'"(?:[^"\r\n]++|"")*+"'
    sound = rf'(?:[^"]++|(?<={inside})"|{quoted}(?! *+{inside})|{on_one_line})*+'
    if (found := re.match(sound.encode(), data)) and found.end() < len(data):
        line = len(data[: found.end() + 1].splitlines())
        raise ValueError(f'the quote (") that opens a cell on line {line} is never closed.')
