"""Parsing of UniProt's subunit comments."""
