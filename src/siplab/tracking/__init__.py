"""Experiment tracking with MLflow: the tracking store, and the data that runs log to it."""

import os

# MLflow reads these variables at import time.
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # MLflow logs a traceback for errors that it also raises.
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # A request to an unreachable server fails in seconds.
