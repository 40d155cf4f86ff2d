"""Detection of an interruption or a full disk that a library wraps in another exception."""

import shutil

import pytest

from siplab.cli.commands import cache as cache_command


@pytest.mark.parametrize(
    ("cause", "wrapper", "expected_exit_code", "expected_message"),
    [
        (KeyboardInterrupt(), RuntimeError("cannot roll back"), 130, "Interrupted."),
        (ValueError(), shutil.Error([("a", "b", "[Errno 28] No space left on device")]), 1, "The disk is full."),
        (OSError(28, "No space left on device"), RuntimeError("cannot close"), 1, "The disk is full."),
    ],
)
def test_wrapped_fault_is_reported(run_cli, monkeypatch, cause, wrapper, expected_exit_code, expected_message):
    def raise_wrapped_error(args):
        raise wrapper from cause

    monkeypatch.setattr(cache_command, "print_cache_info", raise_wrapped_error)
    assert expected_message in run_cli("cache", "info", expected_exit_code=expected_exit_code)
