"""Text tables with a sequence column, separated by commas, semicolons, tabs or spaces."""

from collections.abc import Iterator

from siplab.errors import InputError
from siplab.io.formats.bare_sequences import is_wrapped
from siplab.io.records import SequenceRecord
from siplab.io.sources import TextSource
from siplab.io.table_records import NAME_COLUMNS, SEQUENCE_COLUMN, convert_rows, guess_columns
from siplab.io.tables import NumberedRow, has_separator, read_text_table


def sniff_source(source: TextSource) -> bool:
    """Return whether `source` has separators in the last two lines of its head, or has a sequence column."""
    return all(map(has_separator, source.content_head[-2:])) or _find_rows(source) is not None


def read_records(source: TextSource) -> Iterator[SequenceRecord]:
    """Return a record for each row of `source`. Raise `InputError` if it has no sequence column."""
    rows = _find_rows(source)
    if rows is None:
        raise InputError(
            f"{source.name} was detected as a table, but has no column named 'sequence'. Rename the sequence column."
        )
    return convert_rows(rows, source.name)


def _find_rows(source: TextSource) -> Iterator[NumberedRow] | None:
    """Return a lazy iterator over the rows of `source`, or None if it has no sequence column. No line is consumed."""
    if is_wrapped(source.head):
        return None
    return read_text_table(source.head, source.lines, source.name, SEQUENCE_COLUMN, NAME_COLUMNS, guess_columns)
