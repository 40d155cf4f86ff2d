import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from siplab.data.proteins import Protein
from siplab.features import AutoCovariance, DiscreteCosine, ProfileProduct

PSSM_STRATEGY = st.integers(1, 30).flatmap(lambda length: arrays(np.int8, (length, 20), elements=st.integers(-10, 13)))


def transform_pssm(feature, pssm):
    return feature.transform([Protein("p", "A" * len(pssm), pssm)])[0]


def build_dct_matrix(size):
    """Return the orthonormal DCT-II matrix, with one row for each frequency."""
    frequencies = np.arange(size)[:, None]
    norms = np.sqrt(np.where(frequencies == 0, 1, 2) / size)
    return norms * np.cos(np.pi * (np.arange(size) + 0.5) * frequencies / size)


@given(PSSM_STRATEGY, st.integers(1, 7))
def test_auto_covariance_matches_formula(pssm, max_lag):
    length = len(pssm)
    deviations = pssm - pssm.mean(axis=0)
    expected = []
    for lag in range(1, max_lag + 1):
        for column in deviations.T:
            products = [column[position] * column[position + lag] for position in range(length - lag)]
            expected.append(sum(products) / (length - lag) if products else 0)
    np.testing.assert_allclose(transform_pssm(AutoCovariance(max_lag), pssm), expected, atol=1e-4)


@given(PSSM_STRATEGY)
def test_discrete_cosine_matches_orthonormal_dct(pssm):
    coefficients = build_dct_matrix(len(pssm)) @ pssm @ build_dct_matrix(20).T
    expected = np.zeros((20, 20))
    expected[: len(pssm)] = coefficients[:20]
    np.testing.assert_allclose(transform_pssm(DiscreteCosine(), pssm), expected.ravel(), atol=1e-4)


@given(PSSM_STRATEGY)
def test_profile_product_matches_mean_outer_product(pssm):
    expected = np.mean([np.outer(row, row) for row in pssm.astype(int)], axis=0)
    np.testing.assert_allclose(transform_pssm(ProfileProduct(), pssm), expected.ravel(), atol=1e-4)
