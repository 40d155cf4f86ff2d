"""Length limits for protein sequences."""

MAX_SEQUENCE_LENGTH = 100_000
"""The maximum number of residues in a protein."""
MAX_RECORD_CHARACTERS = 10 * MAX_SEQUENCE_LENGTH
"""The maximum number of characters in one record or cell. Exceeding it invalidates the entire file."""
MIN_UNAMBIGUOUS_LENGTH = 20
"""The minimum length at which a string of letters is assumed to be a sequence, rather than a word or a name."""
MIN_SEQUENCE_LENGTH = 10
"""The minimum length of a scored sequence. A shorter string of letters is indistinguishable from a gene name."""
