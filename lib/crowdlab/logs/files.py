"""Files, folders and DataFrames as sheets: grids of cells that can say where a row is."""

import glob
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from crowdlab.logs.cells import as_text
from crowdlab.logs.delimited import line_number, read_delimited

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET = {".parquet", ".pq"}
IN_FOLDERS = {".csv", ".tsv", ".gz", *WORKBOOKS, *PARQUET}
MAX_BYTES = 4_000_000_000


@dataclass(frozen=True)
class Sheet:
    """Cells under a row index from 0. A `typed` sheet has its header and types already."""

    name: str
    grid: pd.DataFrame
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    typed: bool = False
    separator: str = ""


def expand(sources: Source | Iterable[Source]) -> list[Path | pd.DataFrame]:
    """List the sources, with the files of a folder or a pattern in order of name."""
    if isinstance(sources, pd.DataFrame):
        return [sources]
    if not isinstance(sources, str | os.PathLike):
        if not isinstance(sources, Iterable) or hasattr(sources, "read"):
            raise TypeError(f"Give a path or a DataFrame, not {type(sources).__name__}.")
        return [item for source in sources for item in expand(source)]
    path = Path(sources).expanduser()
    if path.is_file():
        return [path]
    found = path.iterdir() if path.is_dir() else map(Path, glob.glob(str(path)))
    files = [file for file in found if file.is_file() and file.name[0] not in ".~"]
    files = [file for file in files if not path.is_dir() or file.suffix.lower() in IN_FOLDERS]
    if not files:
        raise FileNotFoundError(f"No CSV, TSV, Excel or Parquet file at {path.absolute()}.")
    return [*sorted(files)]


def open_sheets(source: Path | pd.DataFrame, encoding: str | None) -> dict[str, Sheet]:
    """The sheets of one source, by name; only a workbook has several."""
    if isinstance(source, pd.DataFrame):
        return {"": _typed("DataFrame", source)}
    name, suffix = source.name, source.suffix.lower()
    try:
        if suffix in PARQUET:
            return {"": _typed(name, pd.read_parquet(source))}
        if suffix in WORKBOOKS:
            return _workbook(source)
        if suffix == ".zip":
            raise ValueError("this is an archive. Unpack it and pass the folder.")
        grid, separator = read_delimited(_bytes(source), encoding)
    except (ValueError, LookupError, OSError, CalamineError) as error:
        raise ValueError(f"{name} cannot be read: {error}") from error
    sheet = Sheet(name, grid, lambda row: f"line {line_number(grid, row)}", False, separator)
    return {"": sheet}


def _typed(name: str, frame: pd.DataFrame) -> Sheet:
    labels = frame.index
    keys = [key for key in labels.names if key is not None and key not in frame.columns]
    grid = frame.reset_index(keys) if keys else frame
    return Sheet(name, grid.reset_index(drop=True), lambda row: f"row {labels[row]}", True)


def _workbook(path: Path) -> dict[str, Sheet]:
    with CalamineWorkbook.from_path(path) as book:
        sheets = {}
        for title in book.sheet_names:
            cells = book.get_sheet_by_name(title, load_merged_cells=False)
            rows = cells.to_python(skip_empty_area=False)  # so that rows keep their numbers
            grid = pd.DataFrame(rows, dtype=object).apply(as_text)
            sheets[title] = Sheet(f"{path.name}, sheet {title!r}", grid)
    return sheets


def _bytes(path: Path) -> bytes:
    """The file's content, unpacked piece by piece so that the limit comes before the memory."""
    compression = "gzip" if path.suffix.lower() == ".gz" else None
    pieces, size, stored = [], 0, path.stat().st_size
    with pa.input_stream(path, compression) as stream:
        while max(size, stored) <= MAX_BYTES and (piece := stream.read(stored + 2**16)):
            pieces.append(piece)
            size += len(piece)
    if max(size, stored) > MAX_BYTES:
        raise ValueError(f"it holds over {MAX_BYTES:,} bytes. Save it as Parquet.")
    return b"".join(pieces)
