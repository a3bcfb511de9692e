"""Shares a small network's work among CPUs by samples.

Torch shares out each operation, which gains little when operations are short, and stalls at each
one while another program has a CPU. Here each thread takes whole pieces of a batch through the
network. The pieces do not depend on the number of threads, so neither do the results.
"""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


class Crew:
    def __init__(self, pool: ThreadPoolExecutor | None, splits: bool) -> None:
        self._pool, self._splits = pool, splits

    def pieces(self, count: int, most: int) -> list[slice]:
        """Even pieces of `count` items, up to `most` in each. Or one, if it does not split."""
        size = math.ceil(count / math.ceil(count / max(most, 1))) if self._splits else count
        return [slice(begin, begin + size) for begin in range(0, count, size)]

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        return list((self._pool.map if self._pool and len(items) > 1 else map)(work, items))


_enclosing: ContextVar[Crew | None] = ContextVar("crew", default=None)
_lock = threading.Lock()
_usual_threads: list[int] = []  # torch's count before the first crew, once for each that is open


@contextlib.contextmanager
def crew_for(device: torch.device, wanted: bool = True) -> Iterator[Crew]:
    """It has as many threads as torch has, and torch has one meanwhile."""
    if device.type != "cpu" or not wanted:
        yield Crew(None, splits=False)
        return
    if crew := _enclosing.get():
        yield crew
        return
    # Once glibc has freed a block this large, it keeps freed tensors' pages for the next ones.
    torch.empty(31 * 2**20, dtype=torch.uint8)
    with _lock:
        own = torch.get_num_threads()  # Its first call in a thread sets that thread's count.
        _usual_threads.append(threads := _usual_threads[0] if _usual_threads else own)
        torch.set_num_threads(1)
    try:
        with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            _enclosing.set(crew := Crew(pool if threads > 1 else None, splits=True))
            yield crew
    finally:
        _enclosing.set(None)
        with _lock:
            torch.set_num_threads(_usual_threads.pop())
