"""A child process of `siplab ui` that prints the URL of the MLflow UI when the server is ready.

`siplab ui` replaces itself with the server, so it cannot print the URL. The arguments are SERVER_PID PORT URL_FRAGMENT.
"""

import os
import sys
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

UI_HOST = "127.0.0.1"

_POLL_INTERVAL_SECONDS = 0.2
_REQUEST_TIMEOUT_SECONDS = 5


def is_server_ready(port: int) -> bool:
    """Return whether the health endpoint of the server on `port` responds with status 200."""
    try:
        with closing(HTTPConnection(UI_HOST, port, timeout=_REQUEST_TIMEOUT_SECONDS)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
    except OSError, HTTPException:
        return False


def print_url_when_ready(server_pid: int, port: int, url_fragment: str) -> None:
    """Poll the server and print its URL. Return without output if the parent process `server_pid` exits first."""
    while os.getppid() == server_pid:
        if is_server_ready(port):
            print(f"Open http://{UI_HOST}:{port}/{url_fragment}\nPress Ctrl-C to stop the server.", flush=True)
            return
        time.sleep(_POLL_INTERVAL_SECONDS)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        print_url_when_ready(server_pid=int(sys.argv[1]), port=int(sys.argv[2]), url_fragment=sys.argv[3])
