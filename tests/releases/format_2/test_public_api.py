"""Every name that the release documented still exists. `public_api.json` lists them."""

import inspect
import json
import re
from importlib import import_module
from itertools import zip_longest
from operator import attrgetter
from pathlib import Path
from pkgutil import resolve_name

import pytest
from sklearn.linear_model import LogisticRegression
from support import REPOSITORY_ROOT

import siplab
from siplab.features import Length

FIXTURE_DIRECTORY = Path(__file__).parent
PUBLIC_API = json.loads((FIXTURE_DIRECTORY / "public_api.json").read_bytes())
CONFIG_GROUPS = PUBLIC_API["config_groups"]
EXPORTS = {
    f"{module}.{name}": parameters
    for module, names in PUBLIC_API["exports"].items()
    for name, parameters in names.items()
}
PARAMETERS_BY_PATH = EXPORTS | PUBLIC_API["dotted_paths"]


@pytest.mark.parametrize("module", PUBLIC_API["exports"])
def test_module_exports_released_names(module):
    assert set(PUBLIC_API["exports"][module]) <= set(import_module(module).__all__)


@pytest.mark.parametrize("path", PARAMETERS_BY_PATH)
def test_dotted_path_has_released_parameters(path):
    public_object = resolve_name(path)
    expected = PARAMETERS_BY_PATH[path]
    if expected:
        actual = [name for name in inspect.signature(public_object).parameters if name in expected]
        assert actual == expected


def assert_has_attributes(**objects):
    """Read each attribute that `public_api.json` lists under a keyword's name from that keyword's value."""
    for name, instance in objects.items():
        attrgetter(*PUBLIC_API["attributes"][name])(instance)


def test_data_objects_have_released_attributes(demo_dataset):
    assert_has_attributes(dataset=demo_dataset, protein=demo_dataset.proteins[0])


def test_plugins_have_released_attributes(demo_dataset, monkeypatch):
    monkeypatch.syspath_prepend(FIXTURE_DIRECTORY)
    plugins = import_module("format_2_plugins")
    fitted_feature = plugins.DistanceToPositiveLength().fit(demo_dataset.proteins, demo_dataset.labels)
    assert_has_attributes(descriptor=plugins.terminal_charge, fitted_feature=fitted_feature)


def test_model_objects_have_released_attributes(model_archive):
    model = siplab.load_model(model_archive / "models" / "subunits_svm")
    [prediction] = model.predict(["MKTAYIAKQRQISFVKSHFSRQ"])
    assert_has_attributes(model=model, prediction=prediction)


def test_results_have_released_attributes(working_directory):
    table = FIXTURE_DIRECTORY / "train.csv"
    overrides = ["dataset=custom", f"dataset.table={table}", "feature=length", "classifier=knn"]
    overrides += ["classifier.n_neighbors=3", "classifier.space.n_neighbors=null", "protocol.folds=2"]
    run_result = siplab.run(*overrides)
    assert_has_attributes(
        evaluate_result=siplab.evaluate(siplab.load_custom(table=table), Length(), LogisticRegression()),
        run_result=run_result,
        rerun_result=siplab.rerun(run_result.run_id),
        sweep_result=siplab.sweep(*overrides),
        tune_result=siplab.tune(*overrides, "search.trials=1"),
        train_result=siplab.train(*overrides, "model=model"),
    )


def test_gold_standard_objects_have_released_attributes(tmp_path):
    uniprot = tmp_path / "uniprot.tsv"
    uniprot.write_text(f"Entry\tSubunit structure\tSequence\nP00001\tSUBUNIT: Homodimer.\t{'MKVLAW' * 10}\n")
    gold_standard = resolve_name("siplab.data.gold.build.build")(None, [uniprot])
    [known_state] = resolve_name("siplab.data.gold.build.known_states")([uniprot])
    [decision] = gold_standard.decisions
    assert_has_attributes(
        gold_standard=gold_standard,
        decision=decision,
        verdict_type=type(decision.evidence.subunit.verdict),
        known_state=known_state,
    )


@pytest.mark.parametrize("command", PUBLIC_API["commands"])
def test_command_has_released_flags(command, run_cli):
    help_text = run_cli(*command.split()[1:], "--help")
    actual_flags = re.findall(r"(?:^ +|, )(--?[\w-]+)", help_text, re.MULTILINE)
    assert set(PUBLIC_API["commands"][command]) <= set(actual_flags)


def test_help_lists_released_presets(run_cli):
    preset_list = run_cli("run", "--help").rpartition("experiment:")[2]
    assert set(PUBLIC_API["presets"]) <= set(re.findall(r"\w+", preset_list))


@pytest.mark.parametrize(
    "options", list(zip_longest(*CONFIG_GROUPS.values())), ids=lambda options: "-".join(filter(None, options))
)
def test_config_options_accept_released_keys(options, run_cli):
    """Hydra rejects an override of an unknown key. Each case takes one option of each group, to compose less often."""
    overrides = []
    for group, option in zip(CONFIG_GROUPS, options, strict=True):
        if option:
            overrides += [f"{group}={option}", *CONFIG_GROUPS[group][option]]
    assert "seed: 0" in run_cli("run", *overrides, "--cfg")


def test_config_accepts_released_top_level_keys(run_cli):
    assert "seed: 0" in run_cli("run", *PUBLIC_API["config_overrides"], "extra_dataset=human", "--cfg")


@pytest.fixture(scope="module")
def package_source():
    paths = [*(REPOSITORY_ROOT / "src").rglob("*.py"), *(REPOSITORY_ROOT / "conf").rglob("*.yaml")]
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


@pytest.mark.parametrize("variable", PUBLIC_API["environment_variables"])
def test_source_names_released_environment_variable(variable, package_source):
    """A variable is a string literal or an OmegaConf interpolation. An SMTP variable may be only a quoted suffix."""
    suffix = variable.removeprefix("SIPLAB_SMTP_")
    spellings = [f'"{variable}"', f'"{suffix}"', f"oc.env:{variable}"]
    assert any(spelling in package_source for spelling in spellings)
