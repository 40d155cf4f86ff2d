"""The normalization of column headers, shared by table files and data frames."""

import re

_MAX_HEADER_LENGTH = 80  # Header detection also normalizes data cells, which can be entire sequences.
_WORD_SEPARATOR_PATTERN = re.compile(r"[\s_-]+")


def normalize_header(header: object) -> str:
    """Return the form of a column header that is compared with the accepted column names.

    Parameters
    ----------
    header : object
        A header cell, or a data frame's column label.

    Returns
    -------
    str
        The header in lower case, with one space for each run of whitespace, underscores and hyphens, and without
        surrounding spaces, ``#`` characters or byte order marks.
    """
    lower_case_header = str(header)[:_MAX_HEADER_LENGTH].lower()
    return _WORD_SEPARATOR_PATTERN.sub(" ", lower_case_header).strip(" #\ufeff")
