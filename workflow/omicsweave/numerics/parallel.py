"""Spread independent pieces of work over threads, with the same result on any number."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Apply ``work`` to each item, in order, with BLAS on one thread per item.

    It pays when the work is in BLAS, large NumPy operations or ``nogil`` numba code. Give each
    item its own generator (``rng.spawn``), and cut the work without regard to ``threads``.
    """
    if threads <= 1:
        return [work(item) for item in items]
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
