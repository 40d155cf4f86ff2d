"""A change to any input of a result, including the user's code, invalidates the cached result."""

import importlib
import os
import sys
from pathlib import Path

import pytest
from support import find_tracked_runs, read_tsv
from workflows.helpers import find_trial_runs, write_plugin, write_query_table

from siplab.features import AutoCovariance
from siplab.homology import programs
from siplab.runtime.fingerprint import compute_fingerprint

ESTIMATORS_SOURCE = """
from sklearn.linear_model import LogisticRegression
from plugin_utils.constants import RESIDUE
from siplab.features import FixedFeature

class ResidueCount(FixedFeature):
    def __init__(self, window=30):
        self.window = window

    def vector(self, protein):
        from plugin_utils import counting
        return [counting.count_residue(protein.residues[: self.window], RESIDUE)]

class SignedClassifier(LogisticRegression):
    def decision_function(self, X):
        return +super().decision_function(X)
"""
PLUGIN_FILES = {
    "plugin_utils/__init__.py": "",
    "plugin_utils/constants.py": "RESIDUE = 'K'\n",
    "plugin_utils/counting.py": "def count_residue(sequence, residue):\n    return sequence.count(residue)\n",
    "estimators.py": ESTIMATORS_SOURCE,
    "feature/count.yaml": "_target_: estimators.ResidueCount\nwindow: 30\nspace:\n  window: choice(10, 30)\n",
    "classifier/signed.yaml": "_target_: estimators.SignedClassifier\nC: 1.0\nspace:\n  C: choice(1, 2)\n",
}
NOTEBOOK_SOURCE = """
from siplab.features import FixedFeature

class NotebookFeature(FixedFeature):
    def vector(self, protein):
        return [compute_size(protein)]
"""
RUN_ARGUMENTS = ["--config-dir", "plugins", "feature=count", "classifier=signed", "protocol.folds=2"]
TRUST_ARGUMENTS = ["--trust", "estimators.ResidueCount", "--trust", "estimators.SignedClassifier"]


def unload_plugin_modules():
    for module_name in list(sys.modules):
        if module_name.partition(".")[0] in {"estimators", "plugin_utils"}:
            del sys.modules[module_name]
    importlib.invalidate_caches()


def rewrite_plugin(relative_path, old_text="", new_text=""):
    """Write a file of `PLUGIN_FILES` with `old_text` replaced, as if it had been edited before this process started."""
    path = write_plugin(relative_path, PLUGIN_FILES[relative_path].replace(old_text, new_text))
    os.utime(path, (0, 0))
    unload_plugin_modules()


@pytest.fixture
def editable_plugins(working_directory, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for relative_path in PLUGIN_FILES:
        rewrite_plugin(relative_path)
    yield
    unload_plugin_modules()


def read_scores(output_directory):
    return [row["score"] for row in read_tsv(f"{output_directory}/predictions.tsv")]


def test_edited_constant_invalidates_run(run_cli, editable_plugins):
    run_cli("run", *RUN_ARGUMENTS, "hydra.run.dir=original")
    [run] = find_tracked_runs()
    rerun_arguments = ["rerun", run.info.run_id, "--config-dir", "plugins", *TRUST_ARGUMENTS]
    rewrite_plugin("plugin_utils/constants.py")
    assert "Data and code are unchanged" in run_cli(*rerun_arguments)

    rewrite_plugin("plugin_utils/constants.py", "'K'", "'L'")
    run_cli("run", *RUN_ARGUMENTS, "hydra.run.dir=edited")
    assert read_scores("original") != read_scores("edited")
    assert "The code has changed" in run_cli(*rerun_arguments)


def test_edited_function_invalidates_sweep(run_cli, editable_plugins):
    arguments = ["run", "-m", *RUN_ARGUMENTS, "classifier.C=1,2"]
    run_cli(*arguments, "hydra.sweep.dir=original")
    rewrite_plugin("plugin_utils/counting.py")
    assert "finished earlier" in run_cli(*arguments)

    rewrite_plugin("plugin_utils/counting.py", "sequence.count", "sequence[::2].count")
    assert "finished earlier" not in run_cli(*arguments, "hydra.sweep.dir=edited")
    assert read_scores("original/0") != read_scores("edited/0")


def test_edited_classifier_invalidates_search(run_cli, editable_plugins):
    arguments = ["tune", *RUN_ARGUMENTS, "search=grid", "search.trials=1", "search.metric=roc_auc"]
    for sign, expected_trial_count in (("+", 3), ("+", 3), ("-", 6)):
        rewrite_plugin("estimators.py", "+super", f"{sign}super")
        assert "feature.window=" in run_cli(*arguments)
        assert len(find_trial_runs()) == expected_trial_count


def test_edit_without_reload_caches_no_stale_vector(editable_plugins, working_directory):
    sys.path.append(str(working_directory / "plugins"))
    stale_feature = importlib.import_module("estimators").ResidueCount()
    write_plugin("plugin_utils/constants.py", "RESIDUE = 'L'\n")
    assert stale_feature.transform(["KLLL"]).tolist() == [[1]]

    rewrite_plugin("plugin_utils/constants.py", "'K'", "'L'")
    reloaded_feature = importlib.import_module("estimators").ResidueCount()
    assert reloaded_feature.transform(["KLLL"]).tolist() == [[3]]


def test_redefined_notebook_function_invalidates_vectors():
    namespace = {"__name__": "notebook"}
    exec(NOTEBOOK_SOURCE, namespace)
    for size in (1, 2):
        exec(f"def compute_size(protein): return {size}", namespace)
        assert namespace["NotebookFeature"]().transform(["MKV"]).tolist() == [[size]]


def test_built_in_step_fingerprint_ignores_module_name(monkeypatch):
    original_fingerprint = compute_fingerprint(AutoCovariance())
    monkeypatch.setattr(AutoCovariance, "__module__", "siplab.moved")
    assert compute_fingerprint(AutoCovariance()) == original_fingerprint


def test_built_in_step_fingerprint_includes_params():
    assert compute_fingerprint(AutoCovariance(2)) != compute_fingerprint(AutoCovariance())


def test_built_in_step_fingerprint_includes_version(monkeypatch):
    original_fingerprint = compute_fingerprint(AutoCovariance())
    monkeypatch.setattr(AutoCovariance, "VERSION", 2)
    assert compute_fingerprint(AutoCovariance()) != original_fingerprint


def fingerprint_file(directory, content):
    """Write `content` to a file in `directory` with a fixed modification time, and return the path's fingerprint."""
    directory.mkdir(exist_ok=True)
    path = directory / "data.csv"
    path.write_text(content)
    os.utime(path, (0, 0))
    return compute_fingerprint(str(path))


def test_file_fingerprint_ignores_directory(tmp_path):
    assert fingerprint_file(tmp_path / "first", "AAA") == fingerprint_file(tmp_path / "second", "AAA")


def test_file_fingerprint_includes_content(tmp_path):
    assert fingerprint_file(tmp_path, "AAA") != fingerprint_file(tmp_path, "BBB")


@pytest.mark.slow
@pytest.mark.parametrize("database_name", ["db", "alias"])
def test_rebuilt_blast_database_invalidates_sweep(run_cli, working_directory, family_search_database, database_name):
    fasta_path, queries = family_search_database
    write_query_table("queries.csv", queries)
    Path("alias.pal").write_text("TITLE alias\nDBLIST db\n")
    arguments = ["run", "-m", "dataset=custom", "dataset.table=queries.csv", "feature=ac", "classifier=logistic"]
    arguments += ["protocol=cv5_paper", "protocol.folds=2"]
    arguments += [f"profiles.database={database_name}", "profiles.engine=psiblast"]
    fasta_lines = fasta_path.read_text().splitlines(keepends=True)
    for output_directory, database_lines in (("original", fasta_lines), ("rebuilt", fasta_lines[60:])):
        Path("in.fa").write_text("".join(database_lines))
        programs.run_program("makeblastdb", "-in", "in.fa", "-dbtype", "prot", "-out", "db", cwd=working_directory)
        assert "finished earlier" not in run_cli(*arguments, f"hydra.sweep.dir={output_directory}")
    assert read_scores("original/0") != read_scores("rebuilt/0")
