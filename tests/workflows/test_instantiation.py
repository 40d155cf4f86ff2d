"""Construction of objects from config nodes."""

import subprocess
import sys

import numpy as np
import pytest
from workflows.helpers import write_plugin

import siplab
from siplab.workflows.instantiation import instantiate_node

PIPELINE_FEATURE_YAML = """
_target_: sklearn.pipeline.make_pipeline
_args_:
  - _target_: siplab.features.Length
  - _target_: sklearn.preprocessing.FunctionTransformer
    func: {_target_: numpy.round, _partial_: true, decimals: 0, space: {decimals: '0,1'}}
"""


def test_default_logistic_regression_fits_without_warning():
    """A subprocess has the default warning filters, which pytest replaces."""
    script = "import siplab; siplab.make_method('classifier=logistic').classifier.fit([[0], [1]], [0, 1])"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert process.stderr == ""


def test_target_may_have_undefined_annotations(tmp_path, monkeypatch):
    source = "class Annotated:\n    def __init__(self, size: Undefined = 1):\n        self.size = size\n"
    (tmp_path / "annotated.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    assert instantiate_node({"_target_": "annotated.Annotated", "size": 3}, "feature").size == 3


@pytest.fixture
def pipeline_overrides(editable_table_path):
    """Overrides that use Hydra's `_args_`, `_partial_` and `${hydra:...}` resolver."""
    write_plugin("feature/rounded.yaml", PIPELINE_FEATURE_YAML)
    dataset_overrides = ["dataset=custom", f"dataset.table=${{hydra:runtime.cwd}}/{editable_table_path}"]
    return ["feature=rounded", "classifier=logistic", *dataset_overrides, "protocol=cv5_paper", "protocol.folds=2"]


def test_run_supports_hydra_instantiation_keys(pipeline_overrides):
    predictions = siplab.run(*pipeline_overrides, config_dir="plugins").predictions
    assert len(np.unique(predictions.score[predictions.fold == 0])) <= 3


def test_tune_searches_params_inside_positional_args(pipeline_overrides):
    result = siplab.tune(*pipeline_overrides, "search.trials=1", "classifier.space.C=null", config_dir="plugins")
    assert list(result.winner) == ["feature._args_.1.func.decimals"]
