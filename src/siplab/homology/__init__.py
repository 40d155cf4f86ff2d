"""Homology search with DIAMOND and BLAST+: the homolog index, the vote, and search databases."""
