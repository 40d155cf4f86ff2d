import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from siplab.errors import InputError
from siplab.features import Composition, Fused, KmerSkipGram, Length, OneHot, descriptor


@pytest.fixture
def pipeline():
    pipeline = make_pipeline(Fused({"nl": KmerSkipGram(), "composition": Composition()}), LogisticRegression())
    return pipeline.set_params(fused__parts__nl__epochs=1, fused__parts__nl__k=2)


@pytest.fixture
def weighted_feature():
    return Fused({"composition": Composition(), "length": Length()}, {"length": 3})


def test_set_params_updates_nested_part(pipeline):
    assert pipeline[0].parts["nl"].k == 2


def test_pipeline_accepts_sequence_strings(pipeline, small_dataset):
    sequences = [protein.sequence for protein in small_dataset.proteins]
    is_leucine_rich = [sequence.count("L") > 0.1 * len(sequence) for sequence in sequences]
    fold_aucs = cross_val_score(pipeline, sequences, is_leucine_rich, cv=2, scoring="roc_auc", error_score="raise")
    assert fold_aucs.min() > 0.9


def test_column_std_equals_part_weight(weighted_feature, small_dataset):
    matrix = weighted_feature.fit_transform(small_dataset.proteins[:100])
    np.testing.assert_allclose(matrix.std(axis=0), [1] * 21 + [3], rtol=1e-3)


def test_transform_uses_training_statistics(weighted_feature, small_dataset):
    matrix = weighted_feature.fit_transform(small_dataset.proteins[:100])
    np.testing.assert_allclose(weighted_feature.transform(small_dataset.proteins[:2]), matrix[:2], atol=1e-6)


def test_fit_raises_when_part_output_is_not_finite():
    with pytest.raises(InputError, match=r"parts\.invalid: expected finite numbers, got 1 NaN"):
        Fused({"invalid": descriptor(lambda protein: [0, np.nan])()}).fit(["MKV"])


def test_fit_raises_when_part_output_is_per_residue():
    with pytest.raises(InputError, match=r"parts\.one_hot: expected a 2-D output"):
        Fused({"one_hot": OneHot()}).fit(["MKV", "MK"])
