"""Spreads independent jobs over a Ray cluster. Without one, they run here in turn."""

import contextlib
import itertools
import os
import pickle
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar
from urllib.parse import urlsplit

from heeler.envs import thread_count
from heeler.extras import needs_extra
from heeler.settings import Settings

Job = TypeVar("Job")
Answer = TypeVar("Answer")

PATIENCE = 5  # seconds, for the head to take a connection, and for the driver to end


class RayOption(Settings):
    """Cluster"""

    ray: str | None = None
    """Share the work with the Ray cluster whose head is at HOST:PORT, or with local, a new one."""


class _Cluster:
    """Talks to ray_driver.py."""

    def __init__(self, address: str) -> None:
        with needs_extra("ray", "a cluster"):
            from ray import cloudpickle
        self.dumps: Callable[[object], bytes] = cloudpickle.dumps
        self.address, self.unanswered = address, 0
        self.check_head("cannot be reached")
        # Workers on this machine find a user's modules as this process does.
        settings = {"RAY_USAGE_STATS_ENABLED": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
        self.driver = subprocess.Popen(
            [sys.executable, "-m", "heeler.ray_driver"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | settings,
        )

    def check_head(self, trouble: str) -> None:
        """Ray itself would keep trying for minutes."""
        if self.address == "local":
            return
        try:
            host, port = (parts := urlsplit(f"//{self.address}")).hostname, parts.port
        except ValueError:
            host = port = None
        if not host or port is None:
            raise ValueError(f"a cluster's address is local or HOST:PORT, not {self.address!r:.60}")
        try:
            socket.create_connection((host, port), PATIENCE).close()
        except OSError as error:
            raise ConnectionError(f"the Ray cluster at {self.address} {trouble}: {error}") from None

    def ask(self, *request: object) -> Any:
        assert self.driver.stdin
        assert self.driver.stdout
        try:
            pickle.dump(request, self.driver.stdin)
            self.driver.stdin.flush()
            self.unanswered += 1
            while self.unanswered:  # Ctrl-C may have left an earlier answer unread.
                answer, failure = pickle.load(self.driver.stdout)
                self.unanswered -= 1
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            raise ConnectionError(f"the Ray cluster at {self.address} has stopped") from None
        if failure is not None:
            raise ConnectionError(f"the Ray cluster at {self.address} failed: {failure}")
        return answer

    def close(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.driver.communicate(timeout=PATIENCE)
        self.driver.kill()
        self.driver.wait()


_current: ContextVar[_Cluster | None] = ContextVar("cluster", default=None)


@contextlib.contextmanager
def on_ray(address: str | None) -> Iterator[None]:
    """Within it, collecting, evaluating and comparing use this cluster. "local" starts one."""
    if address is None:
        yield
        return
    with contextlib.closing(_Cluster(address)) as cluster:
        cluster.ask("connect", address)
        token = _current.set(cluster)
        try:
            yield
        finally:
            _current.reset(token)


def job_threads(num_threads: int | None) -> int:
    """By default all CPUs, but one on a cluster, which runs a job on each."""
    return thread_count(1 if num_threads is None and _current.get() else num_threads)


def spread(
    work: Callable[[Job], Answer], jobs: Iterable[Job], together: int = 1
) -> Iterator[Answer]:
    """`map`, on the cluster if there is one. A worker gets this many jobs at a time."""
    if (cluster := _current.get()) is None:
        yield from map(work, jobs)
        return
    shared, jobs = cluster.ask("put", cluster.dumps(work)), iter(jobs)
    batches = iter(lambda: list(itertools.islice(jobs, together)), [])
    sent = (cluster.ask("submit", shared, cluster.dumps(batch)) for batch in batches)
    # Enough to keep each CPU busy, and few enough that their answers do not fill the memory.
    waiting = deque(itertools.islice(sent, 2 * cluster.ask("cpus")))
    while waiting:
        while (packed := cluster.ask("fetch", waiting[0])) is None:
            cluster.check_head("has stopped")
        waiting.popleft()
        if isinstance(answers := pickle.loads(packed), Exception):
            raise answers
        waiting.extend(itertools.islice(sent, 1))
        yield from answers
