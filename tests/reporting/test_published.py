from siplab.comparison.run_descriptor import RunDescriptor
from siplab.reporting.published import find_published_metrics, printed_figures


def find_cross_validation_rows(dataset):
    return find_published_metrics(RunDescriptor.from_params({"dataset": dataset, "protocol.folds": "5"}, {}))


def test_published_rows_cover_every_table():
    expected = {("NLPEI", number) for number in range(1, 9)} | {("SIPEC", number) for number in range(1, 7)}
    assert {(row["paper"], row["table"]) for row in printed_figures()["rows"]} == expected


def test_published_rows_are_found_for_benchmark():
    assert {row["table"] for row in find_cross_validation_rows("yeast")} == {2, 4, 6, 7}


def test_published_rows_are_empty_for_other_dataset():
    assert find_cross_validation_rows("demo") == []
