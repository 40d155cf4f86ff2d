"""Atomic, resumable file downloads with retries and checksum verification."""

import hashlib
import shutil
import time
from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from ssl import SSLError
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from siplab.errors import MissingDependencyError, redact_exception
from siplab.redaction import register_url_secrets
from siplab.runtime import cache
from siplab.runtime.filesystem import write_atomically
from siplab.runtime.progress import logger, show_progress

_RETRY_DELAYS_SECONDS = (0.5, 1, 4)  # One delay for each consecutive attempt that makes no progress.
_RETRYABLE_STATUS_CODES = {408, 416, 429, 500, 502, 503, 504}
_TIMEOUT_SECONDS = 60
_CHUNK_SIZE = 1 << 20


def compute_git_blob_hash(path: Path) -> str:
    """Return the `git hash-object` hash of `path`, which is the checksum type of the benchmark files."""
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download_file(url: str, target_path: Path, blob_hash: str | None = None) -> None:
    """Download `url` to `target_path`, and verify it against `blob_hash` if that is given.

    If the transfer fails, the partial file remains in the cache and the next call resumes it.
    """
    register_url_secrets(url)
    logger.info("Downloading %s", url)
    work_directory = cache.get_root_directory() / "downloads" / "unfinished" / cache.compute_key(url)
    partial_path = work_directory / "part"
    with cache.acquire_lock(work_directory.name):
        work_directory.mkdir(parents=True, exist_ok=True)
        _download_with_retries(url, partial_path, target_path.name)
        if blob_hash and (actual_hash := compute_git_blob_hash(partial_path)) != blob_hash:
            shutil.rmtree(work_directory)
            raise MissingDependencyError(
                f"{url}: the checksum differs from the pinned hash (expected {blob_hash}, got {actual_hash})."
            )
        with write_atomically(target_path) as temporary_path:
            shutil.move(partial_path, temporary_path)
        shutil.rmtree(work_directory)


def _download_with_retries(url: str, partial_path: Path, display_name: str) -> None:
    """Download `url` to `partial_path`. An attempt that makes progress resets the retry count."""
    retry_count = 0
    max_downloaded_size = 0
    while True:
        try:
            return _resume_download(url, partial_path, display_name)
        except (URLError, HTTPException, ConnectionError, TimeoutError, SSLError, ValueError) as error:
            if isinstance(error, HTTPError) and error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                partial_path.unlink(missing_ok=True)  # The remote file is smaller than the partial file.
            downloaded_size = _get_file_size(partial_path)
            if downloaded_size > max_downloaded_size:
                max_downloaded_size = downloaded_size
                retry_count = 0

            reason = "incomplete response" if isinstance(error, IncompleteRead) else getattr(error, "reason", error)
            if not _is_retryable(error) or retry_count == len(_RETRY_DELAYS_SECONDS):
                redact_exception(error)
                hint = " Run the command again to resume the download." if downloaded_size else ""
                raise MissingDependencyError(f"Could not download {url} ({reason}).{hint}") from error
            logger.info("The download failed (%s). Retrying.", reason)
            time.sleep(_RETRY_DELAYS_SECONDS[retry_count])
            retry_count += 1


def _is_retryable(error: Exception) -> bool:
    if isinstance(error, HTTPError):
        return error.code in _RETRYABLE_STATUS_CODES
    is_invalid_url = isinstance(getattr(error, "reason", error), ValueError | FileNotFoundError | str)
    return not is_invalid_url


def _get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes, or 0 if it does not exist."""
    return path.stat().st_size if path.exists() else 0


def _resume_download(url: str, partial_path: Path, display_name: str) -> None:
    """Append the remaining bytes of `url` to `partial_path`, or overwrite it if the remote file has changed."""
    version_path = partial_path.with_name("version")
    downloaded_size = _get_file_size(partial_path)
    stored_version = version_path.read_text() if downloaded_size and version_path.exists() else ""
    offset = downloaded_size - 1  # The last byte is requested again, so the range is valid for a complete file too.
    request_headers = {"Range": f"bytes={offset}-", "If-Range": stored_version} if stored_version else {}

    with urlopen(Request(url, headers=request_headers), timeout=_TIMEOUT_SECONDS) as response:
        etag = response.headers.get("ETag", "W/")
        is_weak_etag = etag.startswith("W/")  # If-Range does not accept weak ETags.
        remote_version = response.headers.get("Last-Modified", "") if is_weak_etag else etag
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            offset = 0
            partial_path.write_bytes(b"")
            version_path.write_text(remote_version)
        elif remote_version not in {stored_version, ""}:  # The server ignores If-Range.
            partial_path.unlink()
            raise ConnectionError("the remote file has changed")

        content_length = response.headers.get("Content-Length")
        expected_size = offset + int(content_length) if content_length else None
        description = f"Downloading {display_name} (bytes)"
        with partial_path.open("r+b") as file, show_progress(description, expected_size) as advance_progress:
            file.seek(offset)
            advance_progress(offset)
            while chunk := response.read1(_CHUNK_SIZE):
                file.write(chunk)
                advance_progress(len(chunk))

    if expected_size is not None and _get_file_size(partial_path) < expected_size:
        raise IncompleteRead(b"")
