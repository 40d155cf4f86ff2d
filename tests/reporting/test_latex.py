import re
import subprocess

import pytest
from support import require_programs
from synthetic import LONG_FEATURE_NAME, SPECIAL_CHARACTERS, make_ablation, make_result

import siplab
from siplab.reporting.latex import format_latex


@pytest.fixture(scope="module")
def latex_tables():
    require_programs("pdflatex")
    multi_page_results = [
        make_result(LONG_FEATURE_NAME, **{"classifier.C": index, "feature.parts.esm2.n_layers": index % 2})
        for index in range(45)
    ]
    comparisons = [
        make_ablation(dataset=SPECIAL_CHARACTERS),
        make_ablation(has_subunits=True),
        make_ablation(seeds=[0]),
        *siplab.compare(multi_page_results, reference="length baseline"),
    ]
    return format_latex(comparisons) + format_latex(comparisons[:1], "specificity")


@pytest.mark.slow
@pytest.mark.parametrize("font_size", [10, 12])
def test_tables_fit_a4_article(latex_tables, font_size, tmp_path):
    document = rf"\documentclass[a4paper,{font_size}pt]{{article}}\begin{{document}}\input{{table}}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    (tmp_path / "table.tex").write_text(latex_tables, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout
    assert not re.search("Overfull|too large", process.stdout), process.stdout
