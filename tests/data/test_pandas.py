import shutil
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from sklearn.linear_model import LogisticRegression
from support import FAST_METHOD_OVERRIDES, REPOSITORY_ROOT, find_tracked_runs, require_programs

import siplab
from siplab.errors import InputError
from siplab.features import (
    AutoCovariance,
    Composition,
    DiscreteCosine,
    Fused,
    HomologVote,
    KmerSkipGram,
    ProfileProduct,
)

MODEL_DIRECTORY = REPOSITORY_ROOT / "tests" / "releases" / "format_1" / "format_1" / "model"
OVERRIDES = [*FAST_METHOD_OVERRIDES, "protocol.group=identical"]
SEQUENCE_BY_ID = {"b": "MKVLAWMKVLAWEE", "a": "MEEEDDKKLLPPQQ", "c": "MCCWWFMCCWWFHH"}
IDS = list(SEQUENCE_BY_ID)
SEQUENCES = list(SEQUENCE_BY_ID.values())
PROTEIN_COLLECTIONS = {
    "dict": SEQUENCE_BY_ID,
    "series": pd.Series(SEQUENCE_BY_ID),
    "frame by index": pd.Series(SEQUENCE_BY_ID).to_frame("Sequence"),
    "frame by column": pd.DataFrame({"label": 1, "id": IDS, "sequence": SEQUENCES}, index=[7, 7, 2]),
    "pairs": SEQUENCE_BY_ID.items(),
    "biopython": [SeqRecord(Seq(sequence), protein_id) for protein_id, sequence in SEQUENCE_BY_ID.items()],
}
GROUPS = np.arange(200) // 2


@pytest.fixture(scope="module")
def frame(small_dataset):
    ids = [protein.id for protein in small_dataset.proteins]
    sequences = [protein.sequence for protein in small_dataset.proteins]
    return pd.DataFrame({"id": ids, "sequence": sequences, "label": small_dataset.labels})


# Protein collections


@pytest.fixture(scope="module", params=PROTEIN_COLLECTIONS)
def protein_collection(request):
    return PROTEIN_COLLECTIONS[request.param]


@pytest.fixture(scope="module")
def prediction_frame(protein_collection):
    require_programs("diamond")
    return pd.DataFrame(siplab.predict(protein_collection, MODEL_DIRECTORY))


@pytest.fixture(scope="module")
def expected_scores():
    require_programs("diamond")
    return [prediction.score for prediction in siplab.predict(SEQUENCES, MODEL_DIRECTORY)]


def test_features_do_not_depend_on_collection_type(protein_collection):
    np.testing.assert_array_equal(Composition().fit_transform(protein_collection), Composition().transform(SEQUENCES))


def test_scores_do_not_depend_on_collection_type(prediction_frame, expected_scores):
    assert prediction_frame.score.tolist() == expected_scores


def test_predict_preserves_ids(prediction_frame):
    assert prediction_frame.id.tolist() == IDS


def test_predict_preserves_pandas_index(protein_collection, prediction_frame):
    is_pandas = isinstance(protein_collection, pd.Series | pd.DataFrame)
    expected_index = protein_collection.index.tolist() if is_pandas else [0, 1, 2]
    assert prediction_frame.index.tolist() == expected_index


@pytest.mark.parametrize(
    ("invalid_input", "expected_message"),
    [
        (pd.DataFrame({"name": ["ACTIN"], "family": ["ACTIN"]}), "column named 'sequence'"),
        (pd.Series({"p": "MKV", "q": None}), "q is missing"),
        ({"id": ["p"], "sequence": ["MKV"]}, "type list, not str"),
        (np.zeros((2, 3)), "type ndarray, not str"),
    ],
)
def test_transform_raises_when_input_has_no_sequences(invalid_input, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Composition().transform(invalid_input)


def test_from_frame_error_lists_all_invalid_rows():
    invalid_frame = pd.DataFrame({"sequence": [None, SEQUENCES[0]], "label": [1, None]}, index=["a", "b"])
    with pytest.raises(InputError, match=r"(?s)Row 'a' is missing.*Row 'b' has no label"):
        siplab.Dataset.from_frame(invalid_frame)


# Column alignment


@pytest.fixture(scope="module")
def shuffled_frame(frame):
    return frame.assign(group=GROUPS).sample(frac=1, random_state=0)


@pytest.fixture(scope="module")
def expected_digest(small_dataset):
    return siplab.Dataset("example", small_dataset.proteins, small_dataset.labels, GROUPS).digest


def test_series_is_aligned_by_position_with_protein_list(shuffled_frame, expected_digest):
    proteins = [siplab.Protein(row.id, row.sequence) for row in shuffled_frame.itertuples()]
    assert siplab.Dataset("example", proteins, shuffled_frame.label, shuffled_frame.group).digest == expected_digest


def test_series_is_aligned_by_index_with_frame(frame, shuffled_frame, expected_digest):
    assert siplab.Dataset("example", frame, shuffled_frame.label, shuffled_frame.group).digest == expected_digest


def test_columns_keyed_by_id_are_aligned_by_id(small_dataset, shuffled_frame, expected_digest):
    indexed_frame = shuffled_frame.set_index("id")
    dataset = siplab.Dataset("example", small_dataset.proteins, indexed_frame.label, indexed_frame.group.to_dict())
    assert dataset.digest == expected_digest


def test_from_frame_digest_does_not_depend_on_row_order(shuffled_frame, expected_digest):
    assert siplab.Dataset.from_frame(shuffled_frame).digest == expected_digest


# Feature output


@pytest.fixture(scope="module")
def feature_frame(small_dataset):
    features = {
        "composition": Composition(),
        "ac": AutoCovariance(2),
        "dct": DiscreteCosine(1),
        "product": ProfileProduct(),
        "nl": KmerSkipGram(2, 3, epochs=1),
        "vote": HomologVote(index=small_dataset.homologs),
    }
    proteins = pd.Series(small_dataset.proteins, index=[protein.id for protein in small_dataset.proteins])
    return Fused(features).set_output(transform="pandas").fit_transform(proteins, small_dataset.labels)


def test_feature_column_names_are_unique(feature_frame):
    assert feature_frame.columns.is_unique


def test_feature_frame_preserves_index(feature_frame, small_dataset):
    assert feature_frame.index.tolist() == [protein.id for protein in small_dataset.proteins]


def test_feature_column_name_matches_values(feature_frame, small_dataset):
    leucine_fractions = [protein.sequence.count("L") / len(protein.sequence) for protein in small_dataset.proteins]
    assert np.corrcoef(feature_frame["composition__L"], leucine_fractions)[0, 1] == pytest.approx(1)


# Workflow functions


@pytest.fixture(scope="module")
def store_directory(tmp_path_factory, empty_store_path):
    directory = tmp_path_factory.mktemp("store")
    shutil.copy(empty_store_path, directory)
    return directory


@pytest.fixture(scope="module")
def run_result(store_directory, frame):
    with chdir(store_directory):
        return siplab.run(*OVERRIDES, dataset=frame)


@pytest.fixture(scope="module")
def sweep_result(store_directory, frame, run_result):
    """A sweep in the same store as `run_result`, which is always the first run."""
    with chdir(store_directory):
        return siplab.sweep(*OVERRIDES, "classifier.C=1,2,-1", dataset=frame)


@pytest.fixture(scope="module")
def untracked_evaluation(frame):
    protocol = siplab.CrossValidation(group="identical")
    return siplab.evaluate(frame, Composition(), LogisticRegression(alpha=10, max_iter=1000), protocol)


@pytest.mark.slow
def test_run_on_frame_matches_evaluate(run_result, untracked_evaluation):
    pd.testing.assert_frame_equal(run_result.to_frame(), untracked_evaluation.to_frame())


@pytest.mark.slow
def test_run_on_frame_preserves_labels(run_result, frame):
    assert run_result.to_frame().merge(frame, on="id").eval("label_x == label_y").sum() == 200


@pytest.mark.slow
def test_run_on_frame_is_tracked(store_directory, run_result):
    with chdir(store_directory):
        oldest_run = min(find_tracked_runs(), key=lambda run: run.info.start_time)
    assert oldest_run.info.run_id == run_result.run_id


@pytest.mark.slow
def test_rerun_reproduces_run_on_frame(store_directory, run_result):
    with chdir(store_directory):
        assert siplab.rerun(run_result.run_id).changes == []


@pytest.mark.slow
def test_sweep_on_frame_lists_swept_values(sweep_result):
    assert sweep_result.to_frame()["classifier.C"].tolist()[:2] == ["1", "2"]


@pytest.mark.slow
def test_sweep_on_frame_reports_failed_job(sweep_result):
    assert len(sweep_result.failures) == 1


@pytest.mark.slow
def test_compare_merges_run_with_sweep(store_directory, run_result, sweep_result):
    with chdir(store_directory):
        [comparison] = siplab.compare([run_result, sweep_result])
    assert len(comparison.entries) == 3


@pytest.mark.slow
def test_compare_accepts_named_untracked_evaluation(store_directory, run_result, untracked_evaluation):
    with chdir(store_directory):
        [comparison] = siplab.compare({"tracked": run_result, "untracked": untracked_evaluation})
    differences = comparison.to_frame().set_index("method").loc[["tracked", "untracked"], "difference"]
    assert differences.tolist() == [0, 0]


@pytest.mark.slow
def test_tune_accepts_frame(working_directory, frame):
    result = siplab.tune(*OVERRIDES, "protocol.folds=2", "search=grid", "classifier.space.C=1,2", dataset=frame)
    assert result.winner["classifier.C"] in {1, 2}
    assert len(result.to_frame()) == 200
