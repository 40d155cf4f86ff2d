"""Infrastructure: the cache, locks, atomic writes, fingerprints, parallelism, progress and provenance."""
