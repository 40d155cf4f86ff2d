"""Reproduce the papers' tables, the audit and the human ablation, and write them to docs/results/.

    python benchmarks/reproduce.py yeast
    python benchmarks/reproduce.py human_ablation human_rebuilt cross_species   # require SIPLAB_HUMAN_NEGATIVES

Each table is one `siplab run experiment=...`, tracked in the --work directory. Finished runs are not repeated.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from matplotlib.figure import Figure
from measure import RESULTS_DIRECTORY, WORK_DIRECTORY, create_parser, format_table
from tracked_sweeps import compare_sweeps, describe_skipgram_backends, run_sweeps

import siplab
from siplab import Comparison, Entry
from siplab.reporting import METRIC_NAMES, as_svg, bars, fold_curves, printed_figures, with_interval

CROSS_SPECIES_PAGE = "cross_species"
ABLATION_PAGE = "human_ablation"
TABLE_NUMBERS_BY_PAGE = {
    "yeast": {"NLPEI": (2, 4, 6, 7), "SIPEC": (1, 3, 5)},
    "human_rebuilt": {"NLPEI": (1, 3, 5, 7), "SIPEC": (2, 4, 6)},
    CROSS_SPECIES_PAGE: {"NLPEI": (8,)},
}
METRICS_BY_PAPER = {
    "NLPEI": ("accuracy", "specificity", "npv", "roc_auc", "mcc", "average_precision"),
    "SIPEC": ("accuracy", "specificity", "sensitivity", "mcc", "roc_auc", "average_precision"),
}
INTERVAL_METRICS = ("roc_auc", "average_precision", "mcc", "accuracy")
BAR_CHART_METRIC_COUNT = 4
MIN_ENTRIES_FOR_BAR_CHART = 3
INTERVALS_NOTE = "As fractions, with 95% intervals from resampling homology groups."
REBUILT_NEGATIVES_NOTE = (
    "Human is the published positives with [rebuilt negatives](../data.md#built-in-data-sets), so it is not quite the "
    "set behind any printed figure.\n"
)

type PublishedRow = dict[str, Any]


class Section(NamedTuple):
    """A section of a page, and the comparisons that it reports."""

    markdown: str
    comparisons: list[Comparison]


def get_title_suffix(comparison: Comparison) -> str:
    """Return the note on rebuilt negatives if `comparison` uses the human dataset, otherwise an empty string."""
    return " (rebuilt human negatives)" if "human" in comparison.title else ""


def get_metric_labels(metrics: Sequence[str]) -> list[str]:
    """Return the display name of each of `metrics`."""
    return [METRIC_NAMES[metric] for metric in metrics]


def format_percentages(entry: Entry, metrics: Sequence[str]) -> list[str]:
    """Return the mean of each of `metrics` in percent, with the standard deviation if `entry` has several folds."""
    summary = entry.predictions.metrics
    cells = []
    for metric in metrics:
        cell = f"{100 * summary['mean'][metric]:.2f}"
        if len(summary["folds"]) > 1:
            cell += f" ± {100 * summary['std'][metric]:.2f}"
        cells.append(cell)
    return cells


def format_paper_table(comparison: Comparison, published_rows: list[PublishedRow], metrics: Sequence[str]) -> str:
    """Return a table of `metrics` for `published_rows`, the entries of `comparison` and its first baseline."""
    table_rows = []
    for published_row in published_rows:
        cells = [f"{100 * published_row[metric]:.2f}" if metric in published_row else "" for metric in metrics]
        table_rows.append([published_row["method"], "printed", *cells])
    for entry in (*comparison.ranked(), comparison.baselines[0]):
        table_rows.append([entry.name, f"measured{get_title_suffix(comparison)}", *format_percentages(entry, metrics)])
    return format_table(["Method", "Source", *get_metric_labels(metrics)], table_rows)


def format_interval_table(comparison: Comparison) -> str:
    """Return the title of `comparison` and a table of its metrics with confidence intervals."""
    table_rows = [
        [row["method"], *(with_interval(row, metric) for metric in INTERVAL_METRICS)] for row in comparison.table()
    ]
    table = format_table(["Method", *get_metric_labels(INTERVAL_METRICS)], table_rows)
    return f"\n{comparison.title}{get_title_suffix(comparison)}\n\n{table}"


def plot_comparison(
    comparison: Comparison, published_rows: list[PublishedRow], metrics: Sequence[str], title: str
) -> Figure | None:
    """Return a bar chart of `metrics`, or for few entries the ROC curves of the published method, if it is present."""
    if len(comparison.entries) >= MIN_ENTRIES_FOR_BAR_CHART:
        series = {entry.name: [entry.mean(metric) for metric in metrics] for entry in comparison.ranked()}
        series |= {f"{row['method']}, printed": [row[metric] for metric in metrics] for row in published_rows}
        return bars(series, get_metric_labels(metrics), "", title)
    published_methods = {(row.get("feature"), row.get("classifier")) for row in published_rows}
    for entry in comparison.entries:
        if (entry.params["feature"], entry.params["classifier"]) in published_methods:
            return fold_curves("roc", entry.predictions, title)
    return None


def save_figure(figure: Figure, file_stem: str) -> str:
    """Write `figure` to the results directory as SVG, and return its Markdown image link."""
    (RESULTS_DIRECTORY / f"{file_stem}.svg").write_bytes(as_svg(figure))
    return f"![{file_stem}]({file_stem}.svg)\n"


def build_paper_section(work_directory: Path, page_name: str, paper: str, table_number: int) -> Section:
    """Run the preset for table `table_number` of `paper`, and report it together with the published metrics."""
    preset = f"{paper.lower()}_table{table_number}"
    metrics = METRICS_BY_PAPER[paper]
    if page_name == CROSS_SPECIES_PAGE:
        command = "siplab run -m"
        overrides = [f"experiment={preset}", "dataset=yeast,human_rebuilt", "test_dataset=human_rebuilt,yeast"]
    else:
        command = "siplab run"
        overrides = [f"experiment={preset}", f"dataset={page_name}"]
    markdown = f"## {paper}, table {table_number}\n\n`{command} {' '.join(overrides)}`\n"
    comparisons = compare_sweeps(work_directory, f"{preset}-{page_name}", overrides)
    for comparison in comparisons:
        params = comparison.entries[0].params
        test_dataset_name = params.get("test_dataset", params["dataset"])
        published_rows = [
            row
            for row in printed_figures()["rows"]
            if row["paper"] == paper and row["table"] == table_number and row["dataset"] in test_dataset_name
        ]
        markdown += f"\n{comparison.title}\n\n{format_paper_table(comparison, published_rows, metrics)}\n"
        title = f"{paper}, table {table_number}: {test_dataset_name}{get_title_suffix(comparison)}"
        figure = plot_comparison(comparison, published_rows, metrics[:BAR_CHART_METRIC_COUNT], title)
        if figure is not None:
            markdown += save_figure(figure, f"{preset}_{test_dataset_name}")
    return Section(markdown, comparisons)


def build_audit_section(work_directory: Path, dataset_name: str) -> Section:
    """Run both papers' audit presets on `dataset_name`, and report them."""
    dataset_override = "dataset=yeast,yeast_clean" if dataset_name == "yeast" else f"dataset={dataset_name}"
    sweeps = [[f"experiment=audit_{paper}", dataset_override] for paper in ("nlpei", "sipec")]
    comparisons = compare_sweeps(work_directory, f"audit-{dataset_name}", *sweeps)
    commands = " and ".join(f"`siplab run -m {' '.join(overrides)}`" for overrides in sweeps)
    tables = "".join(map(format_interval_table, comparisons))
    markdown = f"## Audit\n\n{commands}\n\n{INTERVALS_NOTE} Every call is the plain decision.\n{tables}"
    return Section(markdown, comparisons)


def build_ablation_section(work_directory: Path) -> Section:
    """Run the ablation on the human dataset, and report its metrics and peak memory."""
    overrides = ["experiment=ablation", "dataset=human_rebuilt"]
    peak_mb = run_sweeps(work_directory, "ablation", overrides)
    [comparison] = siplab.compare("ablation")
    usage_note = f"`siplab run {' '.join(overrides)}` peaked at {peak_mb:,.0f} MB on {joblib.cpu_count()} cores."
    return Section(f"{usage_note}\n\n{INTERVALS_NOTE}\n{format_interval_table(comparison)}", [comparison])


def build_page(work_directory: Path, page_name: str) -> str:
    """Run the sweeps of `page_name`, and return the page as Markdown."""
    profile_source = siplab.Profiles().describe_source()
    header_sentences = [
        f"Generated by `python benchmarks/reproduce.py {page_name}`.",
        f"PSSMs are from the {profile_source['engine']} engine, with "
        f"`profiles.effort={profile_source['effort'] or 'null'}`, and `{profile_source['database']}` "
        f"(content hash {profile_source['digest'][:12]}).",
    ]
    if page_name == ABLATION_PAGE:
        title = "Five features by five classifiers, on human"
        sections = [build_ablation_section(work_directory)]
    else:
        title = f"The papers' tables: {page_name}"
        header_sentences.append("Figures are in per cent, as the mean ± sd over folds.")
        sections = [
            build_paper_section(work_directory, page_name, paper, table_number)
            for paper, table_numbers in TABLE_NUMBERS_BY_PAGE[page_name].items()
            for table_number in table_numbers
        ]
        if page_name != CROSS_SPECIES_PAGE:
            sections.append(build_audit_section(work_directory, page_name))
    comparisons = [comparison for section in sections for comparison in section.comparisons]
    header_sentences += describe_skipgram_backends(comparisons)
    paragraphs = [f"# {title}\n\n{' '.join(header_sentences)}\n"]
    if page_name != "yeast":
        paragraphs.append(REBUILT_NEGATIVES_NOTE)
    paragraphs += [section.markdown for section in sections]
    return "\n".join(paragraphs)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("pages", nargs="+", choices=[*TABLE_NUMBERS_BY_PAGE, ABLATION_PAGE])
    parser.add_argument("--work", type=Path, default=WORK_DIRECTORY / "results", help="the directory of the runs")
    args = parser.parse_args()
    for page_name in args.pages:
        (RESULTS_DIRECTORY / f"{page_name}.md").write_text(build_page(args.work, page_name), encoding="utf-8")


if __name__ == "__main__":
    main()
