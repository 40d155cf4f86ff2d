"""Exceptions for invalid input or environment errors. The CLI prints their message without a traceback."""

import errno
import re
import traceback

from siplab.redaction import redact_secrets

WORKSPACE_PREFIX = ".siplab-work-"
"""The name prefix of siplab's temporary directories. An error message reports their parent directory instead."""

_DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)
_DISK_FULL_PATTERN = re.compile("No space left on device|quota exceeded|database or disk is full", re.IGNORECASE)
_MAX_REASON_LENGTH = 300


class SiplabError(Exception):
    """Base class of the exceptions that have a user-facing message.

    Passwords and tokens are masked in the message.

    Attributes
    ----------
    args : tuple
        The constructor's arguments, with secrets masked.

    Examples
    --------
    >>> from siplab import SiplabError
    >>> str(SiplabError("Cannot connect to postgresql://lab:password@localhost/runs"))
    'Cannot connect to postgresql://***@localhost/runs'
    """

    def __init__(self, *args: object) -> None:
        super().__init__(*map(_redact_argument, args))


class InputError(SiplabError, ValueError):
    """An input file or a parameter is invalid. The message names the file or parameter, and the resolution."""


class MissingDependencyError(SiplabError):
    """A required program, database or download is missing. The message explains how to install it."""


class ExternalProgramError(SiplabError):
    """An external program, such as DIAMOND or PSI-BLAST, failed."""


class StoreError(SiplabError):
    """The MLflow store or the Optuna storage cannot be read or written."""


def get_exception_chain(error: BaseException) -> list[BaseException]:
    """Return `error` followed by its `__cause__` or `__context__` chain, with the root cause last."""
    chain = [error]
    while True:
        cause = chain[-1].__cause__ or chain[-1].__context__
        if cause is None or cause in chain:
            return chain
        chain.append(cause)


def redact_exception(error: BaseException) -> None:
    """Remove secrets from the arguments of `error` and of its causes, in place, so that a traceback contains none."""
    for cause in get_exception_chain(error):
        cause.args = tuple(map(_redact_argument, cause.args))


def _redact_argument(argument: object) -> object:
    if not isinstance(argument, str | BaseException):
        return argument
    redacted_message = redact_secrets(str(argument))
    return argument if redacted_message == str(argument) else redacted_message


def is_disk_full(error: BaseException) -> bool:
    """Return whether `error` or one of its causes reports a full disk or an exceeded quota.

    Database drivers and external programs set no `errno`, so the messages are searched too.
    """
    return any(
        getattr(cause, "errno", None) in _DISK_FULL_ERRNOS or _DISK_FULL_PATTERN.search(str(cause))
        for cause in get_exception_chain(error)
    )


def is_interruption(error: BaseException) -> bool:
    """Return whether `error` is a `KeyboardInterrupt`, or was raised while a library was handling one."""
    return any(isinstance(cause, KeyboardInterrupt) for cause in get_exception_chain(error))


def is_expected_error(error: BaseException) -> bool:
    """Return whether `error` is caused by the input, the environment or an interruption, and not by a bug."""
    return isinstance(error, SiplabError | OSError) or is_disk_full(error) or is_interruption(error)


def format_traceback(error: BaseException) -> str:
    """Return the traceback of `error` and of its causes, with secrets redacted."""
    return redact_secrets("".join(traceback.format_exception(error))).rstrip()


def make_store_error(store_name: str, error: BaseException, hint: str) -> StoreError:
    """Convert a database or server `error` to a one-line `StoreError`, without the SQL statement or any secret."""
    redact_exception(error)
    if is_disk_full(error):
        return StoreError(f"{store_name} cannot be written: the disk is full. Free disk space and run again.")
    # SQLAlchemy stores the database driver's exception in `orig`.
    driver_errors = (cause.orig for cause in get_exception_chain(error) if hasattr(cause, "orig"))
    driver_message = redact_secrets(str(next(driver_errors, error)))
    message_without_sql = driver_message.partition("[SQL")[0]
    single_line_message = " ".join(message_without_sql.split())
    reason = single_line_message[:_MAX_REASON_LENGTH].rstrip(".?")
    return StoreError(f"{store_name} cannot be used: {reason}. {hint}")


def format_error_message(error: BaseException) -> str:
    """Return the user-facing message for `error`, with secrets redacted."""
    if not isinstance(error, SiplabError) and is_disk_full(error):
        return "The disk is full. Free disk space (see 'siplab cache info') and run again; completed work is kept."
    if isinstance(error, OSError) and error.filename:
        reported_path = str(error.filename).partition(f"/{WORKSPACE_PREFIX}")[0]
        return f"{reported_path}: {error.strerror}. Check the path and its permissions."
    message = str(error) if isinstance(error, SiplabError | OSError) else f"{type(error).__name__}: {error}"
    return redact_secrets(message)
