"""Format detection and streaming for interaction exports."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from siplab.errors import InputError
from siplab.io.text import iter_text_files
from siplab.labeling.interactions import biogrid, mitab
from siplab.labeling.interactions.interaction import Interaction
from siplab.runtime.filesystem import PathLike

_FORMAT_DETECTION_ROW_COUNT = 50


def read_interactions(path: PathLike) -> Iterator[Interaction]:
    """Yield the interactions in `path`: a plain or gzipped MITAB or BioGRID file, or a zip archive of such files."""
    for source, lines in iter_text_files(path):
        yield from _parse_interactions(lines, source)


def _parse_interactions(lines: Iterable[str], source: str) -> Iterator[Interaction]:
    """Detect the format of `lines` from the first rows, and return an iterator over the interactions."""
    rows = (
        (line_number, line.rstrip("\r\n").split("\t"))
        for line_number, line in enumerate(lines, start=1)
        if line.strip()
    )
    for line_number, fields in islice(rows, _FORMAT_DETECTION_ROW_COUNT):
        if biogrid.is_header(fields):
            return biogrid.parse_biogrid(fields, rows, source)
        # A taxonomy ID in any column selects the MITAB parser, which reports a malformed row with its line number.
        has_taxon_id = any("taxid:" in field for field in fields[1:])
        if mitab.is_header(fields) or mitab.is_data_row(fields) or has_taxon_id:
            return mitab.parse_mitab(chain([(line_number, fields)], rows), source)
    raise InputError(
        f"{source}: expected a PSI-MITAB row or a BioGRID tab2 or tab3 header in the first "
        f"{_FORMAT_DETECTION_ROW_COUNT} rows, found neither. Use the database's unmodified tab-separated export."
    )
