"""Detecting the header row and the column indices of a table.

The header is the leading row with the most recognized column names (case-insensitive), so a title may precede it. Row
names, as R and pandas write them, are the ids if there is no id column.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from siplab.io.headers import normalize_header

ColumnAliases = Mapping[str, Sequence[str]]
"""The accepted headers of each column, in order of preference."""

ColumnGuesser = Callable[[list[str]], dict[str, int]]
"""A function that returns the column indices for a row of a headerless table, or an empty dict."""

RawRow = tuple[int, list[str]]
"""A 1-based row number and all cells of that row."""

_ROW_NAME_HEADERS = {"", "unnamed: 0"}


class TableLayout(NamedTuple):
    """The position of a table's header and columns.

    Attributes
    ----------
    header_row_number : int
        The 1-based row number of the header, or 0 if there is none.
    headers : list of str
        The normalized header of every column.
    column_indices : dict of str to int
        The index of each recognized column.
    """

    header_row_number: int
    headers: list[str]
    column_indices: dict[str, int]


def find_column_indices(headers: list[str], column_aliases: ColumnAliases) -> dict[str, int]:
    """Return the index in the normalized `headers` of each column of `column_aliases` that is present."""
    column_indices = {}
    for column_name, aliases in column_aliases.items():
        alias = next((alias for alias in aliases if alias in headers), None)
        if alias is not None:
            column_indices[column_name] = headers.index(alias)
    return column_indices


def find_header_layout(
    first_rows: Sequence[RawRow], required_columns: ColumnAliases, optional_columns: ColumnAliases
) -> TableLayout | None:
    """Return the layout for the best header among `first_rows`, or None if no row has all `required_columns`."""
    candidate_headers = {}
    for row_number, cells in first_rows:
        headers = [normalize_header(cell) for cell in cells]
        if len(find_column_indices(headers, required_columns)) == len(required_columns):
            candidate_headers[row_number] = headers
    if not candidate_headers:
        return None

    column_aliases = {**optional_columns, **required_columns}
    header_row_number, headers = max(
        candidate_headers.items(), key=lambda candidate: len(find_column_indices(candidate[1], column_aliases))
    )
    data_rows = [cells for row_number, cells in first_rows if row_number > header_row_number and any(cells)]
    if data_rows and all(len(cells) == len(headers) + 1 and cells[-1] for cells in data_rows):
        headers = ["", *headers]  # R writes no header cell for the row names.

    column_indices = find_column_indices(headers, column_aliases)
    has_row_names = data_rows and headers[0] in _ROW_NAME_HEADERS and all(cells[0] for cells in data_rows)
    if has_row_names and "id" in column_aliases:
        column_indices.setdefault("id", 0)
    return TableLayout(header_row_number, headers, column_indices)


def guess_headerless_layout(
    first_rows: Sequence[RawRow], required_columns: ColumnAliases, guess_columns: ColumnGuesser | None
) -> TableLayout | None:
    """Return a layout if `guess_columns` finds the same `required_columns` in the first two rows, or else None."""
    sample_rows = [[cell.strip() for cell in cells] for _, cells in first_rows if any(cells)][:2]
    if guess_columns is None or not sample_rows:
        return None
    first_row = sample_rows[0]
    last_row = sample_rows[-1]
    column_indices = guess_columns(first_row)
    if not column_indices.keys() >= required_columns.keys() or guess_columns(last_row) != column_indices:
        return None
    is_numbered_wrapped_sequence = first_row[0] == "1" and last_row[0] == str(len(first_row[1]) + 1)
    if is_numbered_wrapped_sequence and "sequence" in column_indices:
        return None
    return TableLayout(0, [""] * len(first_row), column_indices)
