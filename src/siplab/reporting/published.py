"""The metrics that the NLPEI and SIPEC papers publish, for their methods and for competing methods."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from siplab.comparison.run_descriptor import RunDescriptor
from siplab.evaluation.metrics import BINARY_METRICS

REBUILT_HUMAN_DATASET = "human_rebuilt"
"""The name of the human benchmark with rebuilt negatives."""

_SPECIES_BY_DATASET = {"yeast": "yeast", "human": "human", REBUILT_HUMAN_DATASET: "human"}


@cache
def printed_figures() -> dict[str, Any]:
    """Load the metrics published in the NLPEI and SIPEC papers.

    Returns
    -------
    dict
        `papers` maps the short name of each paper to its title. `rows` has one dict for each row of their tables, with
        the keys `paper`, `table`, `dataset`, `protocol` and `method`, and the metrics as fractions. A row that siplab
        can reproduce also has the config options `feature` and `classifier`.
    """
    content: dict[str, Any] = yaml.safe_load(Path(__file__).with_name("published.yaml").read_bytes())
    for row in content["rows"]:
        for metric in BINARY_METRICS:
            if metric in row:
                row[metric] /= 100
    return content


def find_published_metrics(descriptor: RunDescriptor) -> list[dict[str, Any]]:
    """Return the published rows with the species and the protocol type of the run that `descriptor` describes."""
    species = _SPECIES_BY_DATASET.get(descriptor.evaluated_dataset)
    return [
        row
        for row in printed_figures()["rows"]
        if row["dataset"] == species and row["protocol"] == descriptor.protocol_type
    ]
