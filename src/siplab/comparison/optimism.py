"""Detection of runs that reuse the best parameters of a search on the same data."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from siplab.comparison.params import select_params_or_none
from siplab.comparison.run_descriptor import RunDescriptor

type _SearchKey = tuple[str, str, str]

_HIGH_PRECISION_PATTERN = re.compile(r"\.\d{8}")


def mark_reused_best_params(descriptors: Sequence[RunDescriptor]) -> list[RunDescriptor]:
    """Return `descriptors`, with `is_optimistic` set on each run that reuses a search's best parameters.

    This detects values that were passed as overrides, or in a preset without a `tuned_on` section. A low-precision
    value such as `C=1` can match by coincidence, so it is considered only if it is from a preset file.
    """
    best_params_by_search: defaultdict[_SearchKey, list[Mapping[str, str]]] = defaultdict(list)
    for descriptor in descriptors:
        best_param_sets = best_params_by_search[_get_search_key(descriptor)]
        if descriptor.best_params and descriptor.best_params not in best_param_sets:
            best_param_sets.append(descriptor.best_params)

    marked_descriptors = []
    for descriptor in descriptors:
        best_param_sets = best_params_by_search[_get_search_key(descriptor)]
        if any(_has_reused_params(descriptor, best_params) for best_params in best_param_sets):
            descriptor = replace(descriptor, is_optimistic=True)
        marked_descriptors.append(descriptor)
    return marked_descriptors


def _get_search_key(descriptor: RunDescriptor) -> _SearchKey:
    return descriptor.data_hash, descriptor.feature, descriptor.classifier


def _has_reused_params(descriptor: RunDescriptor, best_params: Mapping[str, str]) -> bool:
    """Return whether a run copied `best_params` and is tested on the proteins that selected them."""
    if descriptor.is_tuned or descriptor.is_external:
        return False
    run_params = select_params_or_none(descriptor.method_params, best_params)
    if descriptor.is_preset_from_file and run_params == best_params:
        return True
    matching_values = [value for path, value in best_params.items() if run_params[path] == value]
    return any(_HIGH_PRECISION_PATTERN.search(value) for value in matching_values)
