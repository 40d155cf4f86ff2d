"""The telemetry opt-outs of every library and program that siplab uses. `import siplab` applies them."""

import os
import sys
import warnings
from typing import Any

OPT_OUT_VARIABLES = {
    "BLAST_USAGE_REPORT": "false",  # BLAST+ reports each search to NCBI.
    "HF_HUB_DISABLE_TELEMETRY": "1",  # Also applies to transformers.
    "HF_XET_TELEMETRY_ENABLED": "0",  # The native download client of huggingface_hub.
    "MLFLOW_DISABLE_TELEMETRY": "true",  # The client, the server and the UI in the browser.
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime stores a device ID and uploads events to Microsoft.
}

MLFLOW_SERVER_VARIABLES = {
    "MLFLOW_MODEL_CATALOG_URI": "",  # The server downloads a catalog of language models from GitHub.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # Its job runners call the APIs of language models.
}
"""Additional variables for the server that `siplab ui` starts. An external MLflow server may need these features."""

FASTAPI_TELEMETRY_CONFIG: Any = {"auto_configure": False, "logs": False, "metrics": False, "tracing": False}
"""The `telemetry` argument of `FastAPI`. An OpenTelemetry span contains the URL of a job, which grants access to it.

This is an argument because `OTEL_SDK_DISABLED` would also disable the tracing of a program that imports siplab.
"""


def disable_telemetry() -> None:
    """Set `OPT_OUT_VARIABLES` for this process and its children, and reconfigure libraries that are already imported.

    Each library reads its variable once, at import.
    """
    if hub_constants := sys.modules.get("huggingface_hub.constants"):
        vars(hub_constants)["HF_HUB_DISABLE_TELEMETRY"] = True
    onnxruntime = sys.modules.get("onnxruntime")
    if onnxruntime and os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
        onnxruntime.disable_telemetry_events()
        warnings.warn(
            "onnxruntime was imported before siplab, so its telemetry client is already running. "
            "Import siplab first, or set ORT_DISABLE_TELEMETRY=1 before Python starts.",
            stacklevel=3,
        )
    os.environ.update(OPT_OUT_VARIABLES)
    if mlflow_telemetry := sys.modules.get("mlflow.telemetry"):
        mlflow_telemetry.set_telemetry_client()  # Reads the variable again and discards the client.
