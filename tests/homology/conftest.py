import numpy as np
import pytest
from support import make_random_sequence, mutate_sequence


@pytest.fixture(scope="session")
def family_sequences():
    """Twelve synthetic sequences, in four families of three homologs."""
    rng = np.random.default_rng(0)
    ancestors = [make_random_sequence(rng, 120) for _ in range(4)]
    return [mutate_sequence(rng, ancestor, 0.1) for ancestor in ancestors for _ in range(3)]


@pytest.fixture(scope="session")
def database_path(family_search_database):
    path, _ = family_search_database
    return path


@pytest.fixture(scope="session")
def family_queries(family_search_database):
    """One protein from each family of `database_path`, which does not contain it."""
    _, queries = family_search_database
    return queries
