"""The disk cache and the `siplab cache` command."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from siplab.runtime.cache import DiskCache


@pytest.fixture
def disk_cache(empty_cache_directory):
    return DiskCache("fits")


def test_cache_hit_returns_stored_arrays(disk_cache):
    disk_cache.get_or_compute_arrays("key", lambda: {"x": np.arange(5)})
    arrays = disk_cache.get_or_compute_arrays("key", lambda: {"x": np.zeros(1)})
    assert arrays["x"].tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "corrupt_bytes",
    [
        pytest.param(lambda content: content[:-3], id="truncated"),
        pytest.param(lambda content: b"", id="empty"),
        pytest.param(lambda content: content[:90] + b"!" + content[91:], id="modified"),
    ],
)
def test_corrupt_entry_is_recomputed(disk_cache, corrupt_bytes):
    disk_cache.get_or_compute_arrays("key", lambda: {"x": np.arange(5)})
    entry_path = disk_cache.directory / "ke" / "key"
    entry_path.write_bytes(corrupt_bytes(entry_path.read_bytes()))
    arrays = disk_cache.get_or_compute_arrays("key", lambda: {"x": np.ones(2)})
    assert arrays["x"].tolist() == [1, 1]


def test_concurrent_cache_misses_compute_once(empty_cache_directory):
    thread_count = 6
    call_count = 0

    def compute_arrays():
        nonlocal call_count
        call_count += 1
        time.sleep(0.1)
        return {"x": np.array(7)}

    with ThreadPoolExecutor(thread_count) as executor:
        futures = [
            executor.submit(DiskCache("fits").get_or_compute_arrays, "key", compute_arrays) for _ in range(thread_count)
        ]
    assert [future.result()["x"] for future in futures] == [7] * thread_count
    assert call_count == 1


def test_info_command_reports_section_size(run_cli, disk_cache):
    disk_cache.put("key", b"x" * 5000)
    assert "5.0 kB" in run_cli("cache", "info")


def test_clear_command_suggests_section_name(run_cli, disk_cache):
    assert "Did you mean 'fits'" in run_cli("cache", "clear", "fit", expected_exit_code=1)


def test_clear_command_deletes_entries(run_cli, disk_cache):
    disk_cache.put("key", b"value")
    run_cli("cache", "clear")
    assert disk_cache.get("key") is None


def test_clear_command_keeps_unrelated_files(run_cli, disk_cache, empty_cache_directory):
    disk_cache.put("key", b"value")
    unrelated_path = empty_cache_directory / "thesis.tex"
    unrelated_path.write_text("content")
    run_cli("cache", "clear")
    assert unrelated_path.exists()


def test_get_or_compute_many_computes_only_missing_keys(empty_cache_directory):
    disk_cache = DiskCache("features")
    disk_cache.put("second", b"cached")
    entries = disk_cache.get_or_compute_many(["first", "second"], lambda keys: [key.encode() for key in keys])
    assert list(entries) == [("second", b"cached"), ("first", b"first")]


def test_get_or_compute_many_keeps_values_computed_before_an_error(empty_cache_directory):
    def compute_until_error(keys):
        yield b"finished"
        raise RuntimeError("interrupted")

    disk_cache = DiskCache("features")
    with pytest.raises(RuntimeError, match="interrupted"):
        list(disk_cache.get_or_compute_many(["first", "second"], compute_until_error))
    assert disk_cache.get("first") == b"finished"
