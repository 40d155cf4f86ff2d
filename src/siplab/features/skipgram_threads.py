"""A per-thread limit on torch's intra-op parallelism, for concurrent training in several threads."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock

import torch

_default_count_lock = Lock()


@contextmanager
def limit_torch_to_one_thread() -> Iterator[None]:
    """Limit the calling thread's torch operations to one core, without the global lock of `isolate_torch_state`."""
    previous_count = _set_local_thread_count(1)
    try:
        yield
    finally:
        _set_local_thread_count(previous_count)


def _set_local_thread_count(thread_count: int) -> int:
    """Set torch's thread count for the calling thread only, and return its previous value.

    OpenMP and MKL store the count per thread. `torch.set_num_threads` sets the caller's, and also the default that
    every other thread copies on its first use of torch. A temporary thread saves and restores that default.
    """
    with _default_count_lock, ThreadPoolExecutor(1) as executor:
        default_count = executor.submit(torch.get_num_threads).result()
        previous_count = torch.get_num_threads()
        torch.set_num_threads(thread_count)
        executor.submit(torch.set_num_threads, default_count).result()
    return previous_count
