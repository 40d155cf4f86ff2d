"""Directories of PSSM files that are named by protein ID."""

import re
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.io.formats.pssm import read_pssm
from siplab.io.identifiers import IdIndex, extract_accession
from siplab.runtime import cache

_SUFFIX_PATTERN = re.compile(r"(\.(txt|fasta|faa|fa|seq))?\.(pssm|ascii_pssm|mat)(\.txt)?(\.gz)?$", re.IGNORECASE)
_MAX_STEM_LENGTH = 200
_TRUNCATED_STEM_LENGTH = 160


def get_pssm_file_name(protein_id: str) -> str:
    """Return ``ID.pssm`` for `protein_id`, percent-encoding the characters special to a file system or a shell."""
    stem = quote(protein_id, safe="")
    if stem.startswith((".", "-", "~")):
        stem = f"%{ord(stem[0]):02X}{stem[1:]}"
    if len(stem) > _MAX_STEM_LENGTH:
        stem = stem[:_TRUNCATED_STEM_LENGTH] + cache.compute_key(protein_id)
    return f"{stem}.pssm"


class PssmDirectory:
    """A directory of user-provided PSSM files. A file name may use any common form of the ID and of the suffix."""

    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise InputError(f"The PSSM directory {directory} does not exist. Check the path.")
        self._directory = directory

    def read_pssm(self, protein: Protein) -> np.ndarray:
        """Return the PSSM of `protein`, and validate it against the sequence."""
        return read_pssm(self._find_file(protein.id), protein.sequence)

    def _find_file(self, protein_id: str) -> Path:
        """Return the file of `protein_id`. The directory is listed only if no file has the default name."""
        default_name = get_pssm_file_name(protein_id)
        for file_name in (default_name, f"{default_name}.gz"):
            path = self._directory / file_name
            if path.is_file():
                return path
        matching_ids = self._id_index.find_matches(protein_id)
        if not matching_ids:
            raise InputError(
                f"{self._directory} has no {get_pssm_file_name(extract_accession(protein_id))} for '{protein_id}'. "
                f"{self._id_index.format_hint(protein_id)} Rename the file, or create it with 'siplab profiles'."
            )
        return self._id_to_path[matching_ids[0]]

    @cached_property
    def _id_to_path(self) -> dict[str, Path]:
        # The paths are in reverse order, so the alphabetically first file name of an ID takes precedence.
        paths = [path for path in sorted(self._directory.iterdir(), reverse=True) if _SUFFIX_PATTERN.search(path.name)]
        return {unquote(_SUFFIX_PATTERN.sub("", path.name)): path for path in paths}

    @cached_property
    def _id_index(self) -> IdIndex:
        return IdIndex(self._id_to_path)
