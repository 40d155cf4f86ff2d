"""Validation of the `_target_` names in a stored config, before any of them is imported.

Anyone with write access to an MLflow store can write a config, and instantiating a config calls its targets.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any

import yaml

from siplab.errors import InputError
from siplab.models import third_party
from siplab.models.stored_types import STORED_TYPES
from siplab.tuning.nested_search import decode_trial_params
from siplab.workflows.config_paths import CONFIG_DIRECTORY
from siplab.workflows.job_config import apply_params, flatten_config
from siplab.workflows.search_space import parse_search_space


def require_trusted_targets(config: dict[str, Any], trusted_names: Collection[str], is_search: bool) -> None:
    """Raise `InputError` if `config` would call a target that is neither built in nor in `trusted_names`."""
    configs = [config]
    if is_search:
        configs += _expand_search_choices(config)
    untrusted_names = sorted({name for name in _iter_restricted_targets(configs) if name not in trusted_names})
    if untrusted_names:
        raise InputError(
            f"The run's config would call {', '.join(untrusted_names)}, which is not an estimator of siplab or "
            f"scikit-learn. If you trust that code, add --trust {' --trust '.join(untrusted_names)} "
            "(in Python, trust=[...])."
        )


def _expand_search_choices(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield `config` with each categorical choice of its search space applied, since a choice can name a class."""
    for path, distribution in parse_search_space(config).items():
        for choice in getattr(distribution, "choices", ()):
            yield apply_params(config, decode_trial_params({path: choice}))


def _iter_restricted_targets(node: Any) -> Iterator[str]:
    """Yield the target names in `node` that may be imported only if the user trusts them."""
    if isinstance(node, dict):
        reads_pickles = bool(node.get("memory"))  # A scikit-learn estimator unpickles the files in its `memory`.
        for key, child in node.items():
            if str(key).endswith("_target_") and (reads_pickles or not _is_allowed_target(str(child))):
                yield str(child)
            if key != "space":
                yield from _iter_restricted_targets(child)
    elif isinstance(node, list):
        for child in node:
            yield from _iter_restricted_targets(child)
    elif not isinstance(node, str | int | float | None):
        raise InputError(
            f"The run's config.yaml contains a value of type {type(node).__name__}, which siplab never writes. "
            "Restore the file from the run's output directory."
        )


def _is_allowed_target(target_name: str) -> bool:
    """Return whether a saved model or a built-in option may use `target_name`. No untrusted package is imported."""
    try:
        if not target_name.startswith("siplab."):
            return bool(third_party.import_trusted_class(target_name, ()))
        target = third_party.import_trusted_class(target_name, [target_name])
        if any(target is stored_type for stored_type in STORED_TYPES.values()):
            return True
        return any(target is third_party.import_trusted_class(name, [name]) for name in _read_built_in_targets())
    except ValueError:
        return False


@cache
def _read_built_in_targets() -> set[str]:
    target_names: set[str] = set()
    for option_path in CONFIG_DIRECTORY.rglob("*.yaml"):
        option = flatten_config(yaml.safe_load(option_path.read_bytes()) or {})
        target_names.update(value for path, value in option.items() if path.endswith("_target_"))
    return target_names
