"""`rerun` imports only the targets that a saved model may contain, and those that the user trusts by name."""

import json
import sys
from pathlib import Path

import pytest
import yaml
from support import FAST_METHOD_OVERRIDES
from tracking.faults import DATASET_OVERRIDES, write_labeled_table

import siplab
from siplab.tracking.store import open_store
from siplab.workflows.config import ConfigComposer
from siplab.workflows.config_paths import list_config_options
from siplab.workflows.job_config import apply_params

IMPORT_MARKER_PATH = Path("imported")
PLUGIN_SOURCE = f"""
from pathlib import Path
from sklearn.dummy import DummyClassifier

Path("{IMPORT_MARKER_PATH}").touch()

class Classifier(DummyClassifier):
    pass
"""
PLUGIN_TARGET = "untrusted.Classifier"
PLUGIN_NODE = {"_target_": PLUGIN_TARGET}
BAGGING_NODE = {"_target_": "sklearn.ensemble.BaggingClassifier", "estimator": None}
RELEASED_TARGETS = [
    "siplab.classifiers.ELMClassifier",
    "siplab.classifiers.KernelRidgeClassifier",
    "siplab.classifiers.RotationForestClassifier",
    "siplab.classifiers.UnitRangeSVC",
    "siplab.data.custom.load_custom",
    "siplab.data.published.load_human",
    "siplab.data.published.load_yeast",
    "siplab.data.published.load_yeast_clean",
    "siplab.demo.load_demo",
    "siplab.evaluation.protocols.BalancedHoldout",
    "siplab.evaluation.protocols.CrossValidation",
    "siplab.evaluation.protocols.External",
    "siplab.features.AutoCovariance",
    "siplab.features.Composition",
    "siplab.features.DiscreteCosine",
    "siplab.features.Esm2",
    "siplab.features.Fused",
    "siplab.features.HomologVote",
    "siplab.features.KmerSkipGram",
    "siplab.features.Length",
    "siplab.features.Precomputed",
    "siplab.features.ProfileProduct",
    "siplab.features.StackedAutoEncoder",
    "sklearn.dummy.DummyClassifier",
    "sklearn.ensemble.RandomForestClassifier",
    "sklearn.linear_model.LogisticRegression",
    "sklearn.neighbors.KNeighborsClassifier",
    "sklearn.svm.SVC",
]
NON_ESTIMATOR_TARGETS = [
    "siplab.homology.programs.find_missing_programs",
    "siplab.runtime.cache.os.getcwd",
    "siplab.runtime.cache.Path",
    "sklearn.tree.export_text",
    "sklearn.pipeline.Counter",
]


@pytest.fixture(scope="module")
def base_job():
    return ConfigComposer().compose_job([*DATASET_OVERRIDES, *FAST_METHOD_OVERRIDES])


@pytest.fixture
def create_run(working_directory, base_job):
    """A function that stores a run whose config has the given `params`, and returns the run's ID."""
    (working_directory / "untrusted.py").write_text(PLUGIN_SOURCE)
    store = open_store()

    def store_run(params, command="run", extra_yaml=""):
        tags = {"siplab.command": command, "siplab.choices": json.dumps(base_job.choices)}
        config_yaml = yaml.safe_dump(apply_params(base_job.config, params)) + extra_yaml
        with store.start_run(store.get_experiment_id("siplab"), "stored", tags) as run_id:
            store.client.log_text(run_id, config_yaml, "config.yaml")
        return run_id

    yield store_run
    sys.modules.pop("untrusted", None)


@pytest.mark.parametrize(
    ("command", "params"),
    [
        ("run", {"classifier": PLUGIN_NODE}),
        ("run", {"classifier": BAGGING_NODE | {"estimator": PLUGIN_NODE | {"_partial_": True}}}),
        ("run", {"classifier": {"_target_": "sklearn.pipeline.Pipeline", "_args_": [[["last", PLUGIN_NODE]]]}}),
        ("run", {"classifier.prefixed_target_": PLUGIN_TARGET}),
        ("train", {"dataset": PLUGIN_NODE}),
        ("run", {"profiles._target_": PLUGIN_TARGET}),
        ("tune", {"search._target_": PLUGIN_TARGET}),
        ("tune", {"classifier.space": {"_target_": f"choice(sklearn.svm.SVC, {PLUGIN_TARGET})"}}),
        ("tune", {"classifier": BAGGING_NODE | {"space": {"estimator": f"choice([{{_target_: {PLUGIN_TARGET}}}])"}}}),
    ],
)
def test_rerun_does_not_import_untrusted_target(create_run, run_cli, command, params):
    assert f"--trust {PLUGIN_TARGET}" in run_cli("rerun", create_run(params, command), expected_exit_code=1)
    assert not IMPORT_MARKER_PATH.exists()


def test_rerun_rejects_target_inside_yaml_pairs(create_run, run_cli):
    run_id = create_run({}, extra_yaml=f"task: !!pairs [a: {{_target_: {PLUGIN_TARGET}}}]")
    assert "never writes" in run_cli("rerun", run_id, expected_exit_code=1)
    assert not IMPORT_MARKER_PATH.exists()


def test_rerun_imports_trusted_target(create_run, run_cli, working_directory):
    write_labeled_table(working_directory / "table.csv")
    assert "Run:" in run_cli("rerun", create_run({"classifier": PLUGIN_NODE}), "--trust", PLUGIN_TARGET)
    assert IMPORT_MARKER_PATH.exists()


def test_rerun_requires_trust_only_for_restricted_targets(create_run):
    """A target is restricted if it is neither an estimator nor a built-in option, or if it reads pickles."""
    nodes = [
        ConfigComposer().compose_job([f"{group}={option}"]).config[group]
        for group in ("dataset", "task")
        for option in list_config_options()[group]
    ]
    nodes += [{"_target_": target} for target in RELEASED_TARGETS + NON_ESTIMATOR_TARGETS]
    nodes.append({"_target_": "sklearn.pipeline.Pipeline", "memory": "pickle_directory"})
    with pytest.raises(siplab.SiplabError) as exception_info:
        siplab.rerun(create_run({"classifier.all": nodes}))
    expected_targets = sorted([*NON_ESTIMATOR_TARGETS, "sklearn.pipeline.Pipeline"])
    assert f"would call {', '.join(expected_targets)}, which" in str(exception_info.value)
