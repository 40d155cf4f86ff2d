"""The examples and the links in the documentation."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from support import REPOSITORY_ROOT, find_tracked_runs, write_fasta

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
MARKDOWN_PATHS = [REPOSITORY_ROOT / "README.md", REPOSITORY_ROOT / "CHANGELOG.md", *DOCS_DIRECTORY.rglob("*.md")]

CODE_BLOCK_PATTERN = re.compile(r"(?:`(?P<path>mine/\S+)`:\n\n)?```(?P<language>\w+)\n(?P<source>.*?)```", re.DOTALL)
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!http)(?P<path>[^)#]*)#?(?P<anchor>[^)]*)\)")


def execute_code_blocks(page_path, run_cli):
    """Write the example files of a page and run its shell and Python blocks. Return the output of each command."""
    command_outputs = []
    for file_name, language, source in CODE_BLOCK_PATTERN.findall(page_path.read_text(encoding="utf-8")):
        if file_name:
            Path(file_name).parent.mkdir(parents=True, exist_ok=True)
            Path(file_name).write_text(source)
        elif language == "sh":
            for command_line in source.splitlines():
                arguments = shlex.split(command_line.partition("siplab ")[2])
                command_outputs.append(run_cli(*arguments))
        else:
            exec(source, {})
    return command_outputs


def iter_relative_links():
    """Yield the page, the target path and the anchor of each relative link."""
    for page_path in MARKDOWN_PATHS:
        for relative_path, anchor in RELATIVE_LINK_PATTERN.findall(page_path.read_text(encoding="utf-8")):
            target_path = page_path.parent / relative_path if relative_path else page_path
            yield page_path, target_path, anchor


def read_heading_anchors(page_path):
    headings = re.findall(r"^#+ (.*)", page_path.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.slow
def test_extending_examples_produce_expected_output(run_cli, working_directory, small_dataset, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Avoids contention among torch's threads under high CPU load.
    write_fasta(working_directory / "proteins.fasta", small_dataset.proteins[:5])

    command_outputs = execute_code_blocks(DOCS_DIRECTORY / "extending.md", run_cli)

    python_example_score = float(capsys.readouterr().out.split()[-1])
    assert 0.58 < python_example_score < 0.75
    prediction_rows = re.findall(r"^\w+\t0\.\d+\t[01]\t1\t", command_outputs[-1], re.MULTILINE)
    assert len(prediction_rows) == 5
    network_runs = [run for run in find_tracked_runs(kind="evaluation") if "motifs" in run.info.run_name]
    assert len(network_runs) == 4
    assert max(run.data.metrics["roc_auc"] for run in network_runs) > 0.55


def test_relative_link_targets_exist():
    for page_path, target_path, _ in iter_relative_links():
        assert target_path.exists(), f"{page_path} links to the missing file {target_path}"


def test_link_anchors_match_headings():
    for page_path, target_path, anchor in iter_relative_links():
        if anchor:
            assert anchor in read_heading_anchors(target_path), f"{page_path} links to {target_path}#{anchor}"
