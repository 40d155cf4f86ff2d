"""Leases, which distinguish an active run from an orphaned run whose processes were killed.

Each process that writes to a run holds a lock, and a tag of the run has the lock's name. An MLflow server provides no
shared locks, so there the process also writes a heartbeat timestamp to that tag, which clients on other hosts check.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from uuid import uuid4

from filelock import Timeout
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Run

from siplab.runtime import cache
from siplab.runtime.locks import LockManager
from siplab.runtime.parallelism import call_periodically

LEASE_TAG_PREFIX = "siplab.claim."
"""A lease tag's key is `PREFIX + SCOPE.UUID`, where SCOPE identifies the lock namespace. Its value is a Unix time."""

_STORE_WIDE_SCOPE = "store"
_HEARTBEAT_INTERVAL_SECONDS = 60
_HEARTBEAT_TIMEOUT_SECONDS = 15 * 60


def get_lease_tags(run: Run) -> dict[str, str]:
    """Return the lease tags of `run`."""
    return {key: value for key, value in run.data.tags.items() if key.startswith(LEASE_TAG_PREFIX)}


def has_timed_out(heartbeat_time: float) -> bool:
    """Return whether the Unix time `heartbeat_time` is older than the heartbeat timeout."""
    return time.time() - heartbeat_time > _HEARTBEAT_TIMEOUT_SECONDS


class LeaseManager:
    """Acquires and checks the leases on the runs of one store."""

    def __init__(self, client: MlflowClient, lock_manager: LockManager) -> None:
        self._client = client
        self._lock_manager = lock_manager
        if lock_manager.is_shared:
            self._lock_scope = _STORE_WIDE_SCOPE
        else:
            self._lock_scope = cache.compute_key(socket.gethostname(), str(cache.get_root_directory()))

    @contextmanager
    def acquire_lease(self) -> Iterator[dict[str, str]]:
        """Hold a new lease until the block exits, and yield the tag that attaches it to a run."""
        lease_key = f"{LEASE_TAG_PREFIX}{self._lock_scope}.{uuid4().hex}"
        with self._lock_manager.acquire(lease_key, delete_on_release=True):
            yield {lease_key: str(int(time.time()))}

    def send_heartbeats(self, run_id: str, lease_tag: dict[str, str]) -> AbstractContextManager[None]:
        """Return a context manager that periodically updates `lease_tag`, unless all clients share the locks."""
        if self._lock_manager.is_shared:
            return nullcontext()
        (lease_key,) = lease_tag

        def send_heartbeat() -> None:
            with suppress(Exception):  # A transient server outage must not fail the run.
                self._client.set_tag(run_id, lease_key, int(time.time()))

        return call_periodically(send_heartbeat, _HEARTBEAT_INTERVAL_SECONDS)

    def delete_lease_tags(self, run_id: str, lease_tags: dict[str, str]) -> None:
        """Delete `lease_tags` from a run that has ended. Errors are ignored, because a stale tag has no effect."""
        for lease_key in lease_tags:
            with suppress(MlflowException):
                self._client.delete_tag(run_id, lease_key)

    def is_orphaned(self, run: Run) -> bool:
        """Return whether `run` has at least one lease and all of its leases have expired.

        A run without a lease is never orphaned: a user may have resumed it with `mlflow.start_run`, or another process
        may have ended it between the queries for its status and for its tags.
        """
        lease_tags = get_lease_tags(run)
        if not lease_tags:
            return False
        return all(self._is_expired(lease_key, int(timestamp)) for lease_key, timestamp in lease_tags.items())

    def _is_expired(self, lease_key: str, heartbeat_time: int) -> bool:
        if lease_key.startswith(f"{LEASE_TAG_PREFIX}{self._lock_scope}."):
            return self._is_lock_free(lease_key)
        if lease_key.startswith(f"{LEASE_TAG_PREFIX}{_STORE_WIDE_SCOPE}."):
            # The holder uses the server's database directly: it sends no heartbeats, and its lock is inaccessible.
            return False
        return has_timed_out(heartbeat_time)

    def _is_lock_free(self, lease_key: str) -> bool:
        try:
            with self._lock_manager.acquire(lease_key, blocking=False, delete_on_release=True):
                return True
        except Timeout:
            return False
