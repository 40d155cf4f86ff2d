"""Opt-outs for libraries that were imported before siplab. The commands themselves are tested in test_offline.py."""

import os
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from huggingface_hub import constants as hub_constants

from siplab.runtime.telemetry import disable_telemetry


def test_disable_telemetry_overrides_inherited_variable(monkeypatch):
    monkeypatch.setenv("BLAST_USAGE_REPORT", "true")
    disable_telemetry()
    assert os.environ["BLAST_USAGE_REPORT"] == "false"


def test_disable_telemetry_reconfigures_imported_huggingface_hub(monkeypatch):
    monkeypatch.setattr(hub_constants, "HF_HUB_DISABLE_TELEMETRY", False)
    disable_telemetry()
    assert hub_constants.HF_HUB_DISABLE_TELEMETRY


def test_disable_telemetry_discards_client_of_imported_mlflow(monkeypatch):
    from mlflow.telemetry import client

    monkeypatch.setattr(client, "_MLFLOW_TELEMETRY_CLIENT", Mock())
    disable_telemetry()
    assert client.get_telemetry_client() is None


def test_disable_telemetry_warns_when_onnxruntime_was_imported_first(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", SimpleNamespace(disable_telemetry_events=Mock()))
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    with pytest.warns(UserWarning, match="ORT_DISABLE_TELEMETRY=1"):
        disable_telemetry()
