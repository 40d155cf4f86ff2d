"""Matching protein ids between files that use different id formats.

Two ids match if they are equal apart from case and punctuation, or if one is a short form of the other: its first
word, its first `|` field, its entry name, or its accession without the version. Two ids that only have a short form
in common, such as `NP_1.1` and `NP_1.2`, never match.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

MAX_DISPLAYED_ID_LENGTH = 80
"""The length to which error messages truncate an id."""

_DATABASE_PREFIXES = {"sp", "tr", "ref", "gb", "emb", "dbj", "lcl"}
_MAX_ACCESSION_LENGTH = 200  # Limits regex backtracking.


def extract_accession(identifier: str) -> str:
    """Return the accession in `identifier`, or `identifier` itself if it has no database prefix.

    For example, return `P12345` for `sp|P12345|NAME`, and `NP_1.1` for `gi|123|ref|NP_1.1|`.
    """
    fields = identifier.split("|")
    if fields[0] == "gi" and len(fields) > 3:
        fields = fields[2:]
    if fields[0].lower() in _DATABASE_PREFIXES and len(fields) > 1 and fields[1]:
        return fields[1]
    return identifier


class IdIndex:
    """An index of the ids in a file, for looking up differently formatted ids.

    Parameters
    ----------
    stored_ids : iterable of str
        The ids in the file.
    """

    def __init__(self, stored_ids: Iterable[str]) -> None:
        self._stored_ids = dict.fromkeys(stored_ids)

    def find_matches(self, identifier: str) -> list[str]:
        """Return the stored ids that best match `identifier`. Multiple matches indicate an ambiguous id."""
        if identifier in self._stored_ids:
            return [identifier]
        if accession_matches := self._ids_by_accession.get(extract_accession(identifier)):
            return accession_matches
        full_forms = _get_full_forms(identifier)
        if full_matches := _look_up_ids(self._ids_by_full_form, full_forms):
            return sorted(full_matches)
        longer_matches = _look_up_ids(self._ids_by_short_form, full_forms)
        shorter_matches = _look_up_ids(self._ids_by_full_form, _get_short_forms(identifier))
        return sorted(longer_matches | shorter_matches)

    def format_hint(self, identifier: str) -> str:
        """Return an error hint with the stored ids most similar to an unmatched or ambiguous `identifier`."""
        from rapidfuzz import fuzz, process

        if matches := self.find_matches(identifier):
            first_match = matches[0][:MAX_DISPLAYED_ID_LENGTH]
            last_match = matches[-1][:MAX_DISPLAYED_ID_LENGTH]
            return f"The id is ambiguous: it matches '{first_match}' and '{last_match}'."
        nearest_match = process.extractOne(identifier, list(self._stored_ids), scorer=fuzz.ratio)
        if nearest_match is None:
            return "The source contains no ids."
        return f"The most similar id is '{nearest_match[0][:MAX_DISPLAYED_ID_LENGTH]}'."

    @cached_property
    def _ids_by_accession(self) -> dict[str, list[str]]:
        return self._group_ids(lambda identifier: {extract_accession(identifier)})

    @cached_property
    def _ids_by_full_form(self) -> dict[str, list[str]]:
        return self._group_ids(_get_full_forms)

    @cached_property
    def _ids_by_short_form(self) -> dict[str, list[str]]:
        return self._group_ids(_get_short_forms)

    def _group_ids(self, get_keys: Callable[[str], set[str]]) -> dict[str, list[str]]:
        ids_by_key = defaultdict(list)
        for identifier in self._stored_ids:
            for key in get_keys(identifier):
                ids_by_key[key].append(identifier)
        return ids_by_key


def _look_up_ids(ids_by_key: dict[str, list[str]], keys: set[str]) -> set[str]:
    return {identifier for key in keys for identifier in ids_by_key.get(key, ())}


def _normalize_id(identifier: str) -> str:
    """Return `identifier` in lower case, with `_` for the characters that tools replace in keys and file names."""
    return re.sub(r"[./|:\s]", "_", identifier.lower())


def _get_full_forms(identifier: str) -> set[str]:
    return {_normalize_id(identifier), _normalize_id(extract_accession(identifier))}


def _get_short_forms(identifier: str) -> set[str]:
    first_word = "".join(identifier.split()[:1])
    accession = extract_accession(first_word)
    short_forms = {first_word, accession}
    if uniprot_match := re.fullmatch(r"(?:sp|tr)[|_]([\w-]+?)[|_](.+)", first_word):
        short_forms.update(uniprot_match.groups())
    elif accession == first_word:
        accession = first_word.partition("|")[0]
        short_forms.add(accession)
    unversioned_accession = re.sub(r"^(.*[A-Za-z].*)\.\d+$", r"\1", accession[:_MAX_ACCESSION_LENGTH])
    short_forms.add(unversioned_accession)
    return {_normalize_id(short_form) for short_form in short_forms if short_form}
