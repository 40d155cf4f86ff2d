"""Translation of MLflow, database and HTTP errors to `StoreError`."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowException
from requests import RequestException
from sqlalchemy.exc import SQLAlchemyError

from siplab.errors import StoreError, make_store_error, redact_exception

_ACCESS_DENIED_PATTERN = re.compile(r"PERMISSION_DENIED|UNAUTHENTICATED|UNAUTHORIZED|\b40[13] Client Error")
_STORE_ERROR_HINT = (
    "Check that it is reachable and has free disk space, or set MLFLOW_TRACKING_URI to a server or to sqlite:///FILE."
)


@contextmanager
def translate_store_errors(uri: str, wraps_user_code: bool = False) -> Iterator[None]:
    """Convert a failure of the store at `uri` to a `StoreError`.

    User code may access other databases and servers. If `wraps_user_code` is true, only errors that originate
    from MLflow are converted.
    """
    try:
        yield
    except (MlflowException, RequestException, SQLAlchemyError, sqlite3.Error) as error:
        if wraps_user_code and not _is_mlflow_error(error):
            raise
        redact_exception(error)
        error_code = getattr(error, "error_code", "")
        if _ACCESS_DENIED_PATTERN.search(f"{error_code} {error}"):
            raise StoreError(
                "The MLflow server denied access. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD or "
                "MLFLOW_TRACKING_TOKEN, your permissions on the server, and its --allowed-hosts option."
            ) from error
        store_name = f"The MLflow store {uri}" if uri.startswith("sqlite") else "The MLflow store"
        raise make_store_error(store_name, error, _STORE_ERROR_HINT) from error


def _is_mlflow_error(error: Exception) -> bool:
    """Return whether `error` was raised by MLflow, or by an HTTP request to its artifact API."""
    request = getattr(error, "request", None)
    request_url = getattr(request, "url", None) or ""
    return isinstance(error, MlflowException) or "/mlflow-artifacts/" in request_url
