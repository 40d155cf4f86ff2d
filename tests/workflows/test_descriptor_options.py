"""Built-in and user-defined descriptors as options of the `feature` group."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from workflows.helpers import write_plugin

import siplab
from siplab.errors import InputError
from siplab.features.descriptors import pssm, sequence
from siplab.features.descriptors.base import find_descriptors
from siplab.models.serialization import decode_object, encode_object, find_names_to_trust
from siplab.workflows.config import ConfigComposer
from siplab.workflows.config_paths import CONFIG_DIRECTORY, DESCRIPTORS_FILE_NAME, PRESET_DIRECTORY, list_config_options

DESCRIPTOR_CLASSES = find_descriptors(pssm, sequence)
DESCRIPTOR_SOURCE = """
from siplab.features import descriptor

@descriptor
def leucines(protein, window_size=30):
    return protein.residues[:window_size].count("L")
"""
METHOD_OVERRIDES = [
    "feature/parts=[leucines,moran]",
    "feature.parts.leucines.window_size=9",
    "feature.parts.moran.lag=1",
    "classifier=logistic",
]


@pytest.fixture(scope="module")
def descriptor_configs():
    return yaml.safe_load((CONFIG_DIRECTORY / DESCRIPTORS_FILE_NAME).read_text())


def test_descriptor_configs_match_class_defaults(descriptor_configs):
    for name, cls in DESCRIPTOR_CLASSES.items():
        config = {key: value for key, value in descriptor_configs[name].items() if key != "space"}
        assert config == {"_target_": f"{cls.__module__}.{name}", **cls().get_params()}


def test_descriptors_are_feature_options(descriptor_configs):
    assert descriptor_configs.keys() < set(list_config_options()["feature"])


def test_descriptors_preset_sweeps_every_descriptor():
    preset = yaml.safe_load((PRESET_DIRECTORY / "descriptors.yaml").read_text())
    swept_features = preset["hydra"]["sweeper"]["params"]["feature"].split(",")
    assert sorted(swept_features) == sorted([*DESCRIPTOR_CLASSES, "pssm_ac", "composition", "esm2"])


@pytest.mark.parametrize("name", DESCRIPTOR_CLASSES)
def test_descriptor_round_trips_as_built_in_type(name):
    feature = DESCRIPTOR_CLASSES[name]()
    if "lag" in feature.get_params():
        feature.set_params(lag=2)
    node = encode_object(feature, {})
    assert node["type"] == name
    assert not find_names_to_trust(node)
    decoded_feature = decode_object(node, {})
    assert type(decoded_feature) is type(feature)
    assert decoded_feature.get_params() == feature.get_params()


@pytest.fixture(scope="module")
def user_descriptor(enter_workspace, table_path):
    """A config directory with a user-defined descriptor, a saved model that uses it, and the same method fitted."""
    dataset_overrides = ["dataset=custom", f"dataset.table={table_path}", "protocol.group=none", "protocol.folds=2"]
    with enter_workspace():
        write_plugin("counting.py", DESCRIPTOR_SOURCE)
        write_plugin(DESCRIPTORS_FILE_NAME, "leucines: {_target_: counting.leucines, window_size: 30}")
        siplab.train(*METHOD_OVERRIDES, *dataset_overrides, "model=model", config_dir="plugins")
        dataset = siplab.load_custom(table=table_path)
        method = siplab.make_method(*METHOD_OVERRIDES, config_dir="plugins")
        method.fit(dataset.proteins, dataset.labels)
        return SimpleNamespace(config_dir=Path.cwd() / "plugins", model_directory=Path.cwd() / "model", method=method)


def test_user_descriptor_is_feature_option(user_descriptor):
    job = ConfigComposer(user_descriptor.config_dir).compose_job(["feature=leucines"])
    assert job.choices["feature"] == "leucines"


def test_user_descriptor_fuses_with_built_in_descriptor(user_descriptor):
    feature_names = user_descriptor.method.feature_.get_feature_names_out()
    assert feature_names[:2].tolist() == ["leucines__leucines0", "moran__hydrophobicity_lag1"]


def test_load_model_raises_when_user_descriptor_is_untrusted(user_descriptor):
    with pytest.raises(InputError, match=r"--trust counting\.leucines"):
        siplab.load_model(user_descriptor.model_directory)


def test_saved_model_reproduces_user_descriptor_scores(user_descriptor):
    sequences = ["MKVAAAAAALLL", "MKVLLLLLLAAA"]
    predictions = siplab.predict(sequences, user_descriptor.model_directory, trust=["counting.leucines"])
    expected_scores = user_descriptor.method.compute_scores(sequences)
    np.testing.assert_allclose([prediction.score for prediction in predictions], expected_scores, atol=1e-3)


@pytest.mark.parametrize(
    ("yaml_text", "expected_message"),
    [
        ("leucines: counting.leucines", "write each descriptor as"),
        ("- leucines", "write each descriptor as"),
        ("leucines: {_target_: a", "is not valid YAML"),
        ("esm2: {_target_: counting.leucines}", "rename 'esm2'"),
        ("leucine count: {_target_: counting.leucines}", "rename 'leucine count'"),
    ],
)
def test_composer_raises_when_descriptors_file_is_invalid(tmp_path, yaml_text, expected_message):
    (tmp_path / DESCRIPTORS_FILE_NAME).write_text(yaml_text)
    with pytest.raises(InputError, match=expected_message):
        ConfigComposer(tmp_path)
