"""Small fits side by side, in place of each one on all cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import torch
from threadpoolctl import threadpool_limits


def map_on_one_thread_each[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> list[Outcome]:
    """numpy's and scipy's own threads would fight over the cores, and change the rounding."""
    with ThreadPoolExecutor(torch.get_num_threads()) as pool, threadpool_limits(1, "blas"):
        return list(pool.map(work, items))
