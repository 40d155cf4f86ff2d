import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from siplab.errors import MissingDependencyError
from siplab.io.downloads import download_file

CONTENT = bytes(range(250)) * 4
UNAVAILABLE_RESPONSE = (HTTPStatus.SERVICE_UNAVAILABLE, 0)
COMPLETE_RESPONSE = (HTTPStatus.OK, len(CONTENT))


class ScriptedRequestHandler(BaseHTTPRequestHandler):
    """Respond to each request with the next (status, max_byte_count) pair in `server.responses`."""

    def do_GET(self):
        server = self.server
        status, max_byte_count = server.responses.pop(0)
        if status != HTTPStatus.OK:
            return self.send_error(status)
        range_header = self.headers.get("Range") if server.range_support else None
        if server.range_support == "conditional" and self.headers.get("If-Range") != server.etag:
            range_header = None
        offset = int(range_header.removeprefix("bytes=").rstrip("-")) if range_header else 0
        if offset >= len(server.content):
            return self.send_error(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE)

        self.send_response(HTTPStatus.PARTIAL_CONTENT if range_header else HTTPStatus.OK)
        self.send_header("ETag", server.etag)
        self.send_header("Content-Length", str(len(server.content) - offset))
        self.end_headers()
        body = server.content[offset : offset + max_byte_count]
        server.sent_byte_count += len(body)
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(empty_cache_directory, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedRequestHandler) as http_server:
        http_server.url = f"http://127.0.0.1:{http_server.server_port}/file"
        http_server.content = CONTENT
        http_server.etag = '"first"'
        http_server.range_support = "conditional"
        http_server.sent_byte_count = 0
        threading.Thread(target=http_server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
        yield http_server
        http_server.shutdown()


@pytest.fixture
def target_path(tmp_path):
    return tmp_path / "file"


@pytest.fixture
def retried_download(server, target_path):
    """Download with alternating error responses and truncated responses."""
    server.responses = [UNAVAILABLE_RESPONSE, (HTTPStatus.OK, 150)] * 7
    download_file(server.url, target_path)


def interrupt_download(server, target_path):
    """Download part of the file until the retries are exhausted, then reset `server` to respond completely."""
    server.responses = [(HTTPStatus.OK, 600)] + [UNAVAILABLE_RESPONSE] * 3
    with pytest.raises(MissingDependencyError, match="Run the command again"):
        download_file(server.url, target_path)
    assert not target_path.exists()
    server.responses = [COMPLETE_RESPONSE] * 2
    server.sent_byte_count = 0


def test_download_completes_after_transient_errors(retried_download, target_path):
    assert target_path.read_bytes() == CONTENT


def test_retries_request_only_remaining_bytes(retried_download, server):
    assert server.sent_byte_count < len(CONTENT) + 10


def test_completed_download_leaves_no_partial_file(retried_download, empty_cache_directory):
    assert not list(empty_cache_directory.rglob("part"))


@pytest.mark.parametrize("range_support", ["conditional", "unconditional"])
def test_second_call_resumes_interrupted_download(server, target_path, range_support):
    server.range_support = range_support
    interrupt_download(server, target_path)
    download_file(server.url, target_path)
    assert target_path.read_bytes() == CONTENT
    assert server.sent_byte_count < len(CONTENT)


def test_second_call_restarts_when_server_ignores_ranges(server, target_path):
    server.range_support = None
    interrupt_download(server, target_path)
    download_file(server.url, target_path)
    assert target_path.read_bytes() == CONTENT
    assert server.sent_byte_count >= len(CONTENT)


@pytest.mark.parametrize("range_support", ["conditional", "unconditional", None])
@pytest.mark.parametrize("new_content", [CONTENT[::-1], CONTENT[1:100]], ids=["same size", "shorter"])
def test_second_call_restarts_when_remote_file_changed(server, target_path, range_support, new_content):
    server.range_support = range_support
    interrupt_download(server, target_path)
    server.content = new_content
    server.etag = '"second"'
    download_file(server.url, target_path)
    assert target_path.read_bytes() == new_content
    assert server.sent_byte_count >= len(new_content)


def test_not_found_response_is_not_retried(server, target_path):
    server.responses = [(HTTPStatus.NOT_FOUND, 0)] * 2
    with pytest.raises(MissingDependencyError, match="Not Found"):
        download_file(server.url, target_path)
    assert len(server.responses) == 1
