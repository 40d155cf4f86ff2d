import pytest
from synthetic import make_result

import siplab
from siplab.comparison.run_descriptor import ProtocolType, RunDescriptor


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"protocol.folds": "5"}, ProtocolType.CROSS_VALIDATION),
        ({"protocol.repeats": "5"}, ProtocolType.HOLDOUT),
        ({"test_dataset": "human"}, ProtocolType.EXTERNAL),
    ],
)
def test_protocol_type_is_inferred(params, expected):
    assert RunDescriptor.from_params(params, {}).protocol_type is expected


def test_evaluated_dataset_is_external_test_set():
    assert RunDescriptor.from_params({"dataset": "yeast", "test_dataset": "human"}, {}).evaluated_dataset == "human"


def test_split_params_exclude_defaults():
    params = {"protocol.folds": "3", "protocol.repeats": "1", "protocol.group": "none"}
    assert RunDescriptor.from_params(params, {}).split_params == {"protocol.folds": "3"}


def test_method_params_are_normalized():
    params = {
        "seed": "1",
        "dataset.name": "yeast",
        "classifier.C": "0.5",
        "best.classifier.C": "0.5",
        "classifier.tol": "0.1",
        "protocol.train_share": "1.0",
    }
    expected = {"classifier.C": "tuned", "classifier.tol": "0.1", "protocol.train_share": "1"}
    assert RunDescriptor.from_params(params, {}).method_params == expected


def test_entry_parses_params_when_descriptor_is_omitted():
    result = make_result("a", search="grid")
    assert siplab.Entry("a", [result.predictions], params=result.params).is_tuned
