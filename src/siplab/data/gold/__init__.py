"""Construction of a gold standard from a proteome, UniProt and interaction databases. See `build.build`."""
