import csv
import shutil
from contextlib import chdir

import pytest
from support import FAST_METHOD_OVERRIDES, open_browser_page
from synthetic import make_ablation, make_result

import siplab
from siplab.cli.main import main
from siplab.reporting import report
from siplab.reporting.latex import format_latex
from siplab.reporting.report import write_report
from siplab.reporting.tables import format_markdown

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

DATASET_NAME = "<script>alert(1)</script> 50%_$x$"
PHONE_WIDTH = 375


@pytest.fixture(scope="module")
def sweep_directory(tmp_path_factory, empty_store_path):
    """A working directory whose store has a sweep of four methods on seed 0, and one run on seed 1."""
    directory = tmp_path_factory.mktemp("sweep")
    shutil.copy(empty_store_path, directory)
    sweep_overrides = ["feature=composition,ac", "classifier=logistic,knn", f"dataset.name={DATASET_NAME}"]
    with chdir(directory):
        assert main(["run", "-m", *sweep_overrides]) == 0
        assert main(["run", *FAST_METHOD_OVERRIDES, "seed=1"]) == 0
    return directory


@pytest.fixture
def run_report(run_cli, sweep_directory, monkeypatch):
    """A function that runs `siplab report` in `sweep_directory`."""
    monkeypatch.chdir(sweep_directory)
    return lambda *arguments, **options: run_cli("report", *arguments, **options)


@pytest.fixture(scope="module")
def stored_comparisons(sweep_directory, tmp_path_factory):
    """The comparisons of a copy of the store, after a duplicate run and a run with a different `C` on seed 1."""
    directory = tmp_path_factory.mktemp("extended_sweep")
    shutil.copytree(sweep_directory, directory, dirs_exist_ok=True)
    with chdir(directory):
        assert main(["run", *FAST_METHOD_OVERRIDES, "seed=1"]) == 0
        assert main(["run", *FAST_METHOD_OVERRIDES, "seed=1", "classifier.C=5"]) == 0
        return dict(zip(["seed_0", "both_seeds", "seed_1"], siplab.compare(), strict=True))


@pytest.fixture(scope="module")
def sweep_rows(stored_comparisons):
    return stored_comparisons["seed_0"].table("roc_auc")


@pytest.fixture(scope="module")
def browser_session():
    with open_browser_page() as session:
        yield session


@pytest.fixture(scope="module")
def sweep_report_path(sweep_directory):
    with chdir(sweep_directory):
        assert main(["report", "--out", "page.html"]) == 0
    return sweep_directory / "page.html"


@pytest.fixture
def sweep_page(browser_session, sweep_report_path):
    page, _, _ = browser_session
    page.goto(sweep_report_path.as_uri())
    return page


@pytest.fixture(scope="module")
def ablation_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ablation")
    write_report([make_ablation(has_subunits=True)], directory / "page.html", figures=directory / "figures")
    return directory


@pytest.fixture(scope="module")
def figure_files(ablation_directory):
    return {path.name: path.read_bytes() for path in (ablation_directory / "figures").iterdir()}


@pytest.fixture
def phone_page(browser_session, ablation_directory):
    page, _, _ = browser_session
    page.set_viewport_size({"width": PHONE_WIDTH, "height": 700})
    page.goto((ablation_directory / "page.html").as_uri())
    return page


def test_stored_duplicate_run_is_counted_as_repeat(stored_comparisons):
    entries = stored_comparisons["both_seeds"].entries
    assert [(entry.name, entry.repeats) for entry in entries] == [("composition + logistic", 1)]


def test_stored_runs_are_compared_only_on_same_splits(stored_comparisons):
    assert sorted(entry.name for entry in stored_comparisons["seed_1"].entries) == [
        "composition + logistic (C=0.1)",
        "composition + logistic (C=5)",
    ]


def test_baselines_follow_ranked_methods(sweep_rows):
    assert [row["method"] for row in sweep_rows[4:]] == ["composition baseline", "length baseline", "majority baseline"]


def test_best_row_has_zero_difference(sweep_rows):
    assert (sweep_rows[0]["difference_low"], sweep_rows[0]["difference_high"]) == (0, 0)


def test_interval_contains_mean(sweep_rows):
    assert all(row["roc_auc_low"] <= row["roc_auc"] <= row["roc_auc_high"] for row in sweep_rows)


def test_difference_is_computed_from_best_row(sweep_rows):
    best_row, *other_rows = sweep_rows
    assert all(row["difference"] == pytest.approx(row["roc_auc"] - best_row["roc_auc"]) for row in other_rows)


def test_majority_baseline_scores_at_chance(sweep_rows):
    assert sweep_rows[-1]["roc_auc"] == 0.5
    assert sweep_rows[-1]["difference_high"] < 0


def test_identity_bins_cover_all_proteins(stored_comparisons):
    comparison = stored_comparisons["seed_0"]
    assert sum(summary["proteins"] for summary in comparison.by_identity(comparison.entries[0]).values()) == 1200


def test_latex_escapes_dataset_name(stored_comparisons):
    assert r"50\%\_\$x\$" in format_latex([stored_comparisons["seed_0"]], "mcc").replace(r"\allowbreak{}", "")


def test_markdown_escapes_dataset_name(stored_comparisons):
    assert r"\<script\>" in format_markdown([stored_comparisons["seed_0"]], "mcc")


def test_report_prints_table_with_renamed_reference(run_report):
    output = run_report("--out", "renamed.csv", "--reference", "AC", "--name", "AC=ac + logistic")
    assert "p (Holm)" in output
    assert "\nAC " in output
    assert "5 runs in 2 comparison(s)" in output


def test_report_exports_csv(run_report, sweep_directory):
    run_report("--out", "table.csv")
    rows = list(csv.DictReader((sweep_directory / "table.csv").read_text().splitlines()))
    assert len(rows) == 7 + 4
    assert 0.25 < float(rows[0]["average_precision"]) < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--scores", "external.csv"], "Write --scores NAME=FILE"),
        (["--tracking-experiment", "siplba"], "Did you mean 'siplab'"),
        (["--out", "table.pdf"], "suffix of the report file"),
    ],
)
def test_report_fails_when_option_is_invalid(run_report, arguments, message):
    assert message in run_report(*arguments, expected_exit_code=1)


@pytest.mark.parametrize(("dataset", "has_note"), [("human_rebuilt", True), ("not_human_rebuilt", False)])
def test_rebuilt_negatives_note_requires_exact_dataset_name(dataset, has_note, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "render_figures", lambda figures: {stem: {} for stem in figures})
    write_report(siplab.compare(make_result("a", dataset=dataset)), tmp_path / "page.html")
    assert ("rebuilt negatives" in (tmp_path / "page.html").read_text(encoding="utf-8")) == has_note


@pytest.mark.slow
def test_page_escapes_dataset_name(sweep_page):
    assert sweep_page.locator("h2").first.inner_text().startswith(DATASET_NAME)


@pytest.mark.slow
def test_page_has_row_for_each_entry(sweep_page):
    assert sweep_page.locator("table.ranked").first.locator("tbody tr").count() == 7


@pytest.mark.slow
def test_page_has_heat_map_cell_for_each_method(sweep_page):
    assert sweep_page.locator("table.heat td").count() == 4


@pytest.mark.slow
def test_page_images_load(sweep_page):
    assert sweep_page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6


@pytest.mark.slow
@pytest.mark.usefixtures("sweep_page")
def test_page_makes_no_network_request(browser_session):
    _, requested_urls, _ = browser_session
    assert [url for url in requested_urls if not url.startswith(("data:", "file:"))] == []


@pytest.mark.slow
def test_figures_are_written_in_three_formats(figure_files):
    assert len(figure_files) == 6 * 3
    assert figure_files["roc.pdf"].startswith(b"%PDF")
    assert figure_files["confusion.png"].startswith(b"\x89PNG")


@pytest.mark.slow
def test_page_links_every_figure_file(phone_page, figure_files):
    assert set(phone_page.evaluate("[...document.links].map(link => link.download)")) > set(figure_files)


@pytest.mark.slow
def test_downloaded_figure_equals_written_file(phone_page, figure_files):
    with phone_page.expect_download() as download:
        phone_page.click("a[download='roc.pdf']")
    assert download.value.path().read_bytes() == figure_files["roc.pdf"]


@pytest.mark.slow
def test_page_fits_phone_width(phone_page):
    assert phone_page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH


@pytest.mark.slow
def test_method_column_stays_visible_when_table_scrolls(phone_page):
    scroll_container = phone_page.locator(".scroll").first
    scroll_container.evaluate("container => container.scrollTo(999, 0)")
    assert scroll_container.evaluate("container => container.scrollLeft") > 0
    bounding_box = phone_page.locator("table.ranked td").first.bounding_box()
    assert bounding_box["x"] >= 0
    assert bounding_box["width"] < 200


@pytest.mark.slow
def test_stratum_table_has_row_for_each_plotted_entry(phone_page):
    assert phone_page.locator("table.strata tbody tr").count() == 5


@pytest.mark.slow
@pytest.mark.parametrize("page_fixture", ["sweep_page", "phone_page"])
def test_page_has_no_script_error_or_dialog(page_fixture, browser_session, request):
    request.getfixturevalue(page_fixture)
    _, _, errors = browser_session
    assert errors == []
