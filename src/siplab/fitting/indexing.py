"""Row selection for arrays, data frames and lists."""

from typing import Any

import numpy as np

from siplab.io.frames import is_pandas


def take_rows(rows: Any, row_indices: np.ndarray) -> Any:
    """Return the rows of an array, data frame or list at the given integer indices, or None if `rows` is None."""
    if rows is None:
        return None
    if isinstance(rows, list):
        return [rows[index] for index in np.asarray(row_indices).tolist()]
    if is_pandas(rows):
        return rows.iloc[row_indices]
    return rows[row_indices]
