"""In-memory migration of models saved by earlier releases to the current format. The files are never modified."""

from typing import Any

import numpy as np

from siplab.runtime.cache import NamedArrays

_STATEFUL_FORMAT_1_TYPES = {"esm2", "fused", "nl", "sae_pssm"}
_PRECOMPUTED_CATALOG_TYPE = "siplab.features.precomputed._Catalogue"
_PRECOMPUTED_CATALOG_ATTRIBUTE = "_known"
_BINARY_CLASSES_ARRAY_NAME = "two_classes"


def drop_cached_catalogs(node: Any) -> Any:
    """Return a format 2 `node` without the in-memory file catalog that a subclass of `Precomputed` was saved with.

    The catalog refers to internal classes, which need not exist in this version, and is rebuilt on first use.
    """
    if isinstance(node, list):
        return [drop_cached_catalogs(child) for child in node]
    if not isinstance(node, dict):
        return node
    if _PRECOMPUTED_CATALOG_TYPE in str(node.get(_PRECOMPUTED_CATALOG_ATTRIBUTE)):
        node = {key: child for key, child in node.items() if key != _PRECOMPUTED_CATALOG_ATTRIBUTE}
    return {key: drop_cached_catalogs(child) for key, child in node.items()}


def migrate_format_1(model_node: dict[str, Any], arrays: NamedArrays) -> dict[str, Any]:
    """Return the format 2 equivalent of `model_node`, and update `arrays` in place.

    Format 1 stores one feature and one binary scorer. Its state keys are attribute names, with trailing underscores.
    """
    arrays[_BINARY_CLASSES_ARRAY_NAME] = np.arange(2)
    method_node = {
        "type": "method",
        "settings": {"feature": None, "classifier": None},
        "state": {
            "feature": _migrate_feature(model_node["feature"], arrays, model_node["training_ids"]),
            "classifier": _migrate_scorer(model_node["scorer"], arrays),
            "classes": {"array": _BINARY_CLASSES_ARRAY_NAME},
        },
    }
    predictor_params = {
        "method": method_node,
        "threshold": model_node["threshold"],
        "calibration": model_node["calibration"],
    }
    return {
        "predictor": {"type": "predictor", "settings": predictor_params, "state": {}},
        "training_hashes": model_node["training_hashes"],
        "profile_source": model_node["profile_source"],
    }


def _migrate_feature(node: Any, arrays: NamedArrays, training_ids: list[str] | None) -> Any:
    """Convert the state of every built-in feature in `node`, recursively."""
    if isinstance(node, list):
        return [_migrate_feature(child, arrays, training_ids) for child in node]
    if not isinstance(node, dict):
        return node
    node = {key: _migrate_feature(child, arrays, training_ids) for key, child in node.items()}
    if "state" in node and node.get("type") in _STATEFUL_FORMAT_1_TYPES:
        node["state"] = {attribute.removesuffix("_"): child for attribute, child in node["state"].items()}
    elif node.get("type") == "homolog_vote" and node["state"]:
        vote_state = dict(node["state"]["state_"]["items"])
        labels_array_name = vote_state["labels"]["array"]
        arrays[labels_array_name] = arrays[labels_array_name].astype(int)
        voters = {"ids": training_ids, "sequences": vote_state["sequences"], "masked": True}
        node["state"] = {"voters": {"voters": voters}, "labels": vote_state["labels"]}
    return node


def _migrate_scorer(node: dict[str, Any], arrays: NamedArrays) -> dict[str, Any]:
    """Convert a `network` node to an ELM, and the leaf values of a `forest` node to one column per class."""
    if node["type"] == "network":
        state = node["settings"] | {"classes": {"array": _BINARY_CLASSES_ARRAY_NAME}}
        return {"type": "elm", "settings": {}, "state": state}
    if node["type"] == "forest":
        array_name = node["settings"]["value"]["array"]
        positive_probabilities = arrays[array_name]
        arrays[array_name] = np.column_stack([1 - positive_probabilities, positive_probabilities])
    return node
