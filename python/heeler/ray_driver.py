"""Holds the connection to Ray, in a process that cluster.py starts and talks to by pickles.

Ray ends a driver's process when its node stops, and writes logs to its output. Here that harms
nothing, and the caller can say what happened.
"""

import contextlib
import itertools
import os
import pickle
import signal
import sys
import traceback
from typing import Any

import ray

RETRIES = 10  # of a job whose worker died


def _run(work: bytes, jobs: bytes) -> bytes:
    """Gives the answers, or the exception that stopped them."""
    try:
        answer: Any = list(map(pickle.loads(work), pickle.loads(jobs)))
    except Exception as error:
        error.add_note(f"On the cluster:\n{traceback.format_exc()}")
        answer = error
    return bytes(ray.cloudpickle.dumps(answer))  # type: ignore[no-untyped-call]


class Driver:
    def __init__(self) -> None:
        self._kept: dict[int, Any] = {}
        self._numbers = itertools.count()

    def _keep(self, reference: Any) -> int:
        self._kept[number := next(self._numbers)] = reference
        return number

    def connect(self, address: str) -> None:
        own: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
        ray.init(address, log_to_driver=False, **own if address == "local" else {})
        self._task = ray.remote(_run).options(max_retries=RETRIES)

    def cpus(self) -> int:
        return max(1, int(ray.cluster_resources().get("CPU", 1)))

    def put(self, work: bytes) -> int:
        return self._keep(ray.put(work))

    def submit(self, work: int, jobs: bytes) -> int:
        return self._keep(self._task.remote(self._kept[work], jobs))

    def fetch(self, task: int) -> Any:
        """None if it is still running after a moment."""
        done, _ = ray.wait([self._kept[task]], timeout=0.5)
        return ray.get(self._kept.pop(task)) if done else None


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller closes the pipe
    replies, driver = os.fdopen(os.dup(1), "wb"), Driver()
    os.dup2(2, 1)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            method, *arguments = pickle.load(sys.stdin.buffer)
            reply: tuple[Any, str | None]
            try:
                reply = getattr(driver, method)(*arguments), None
            except Exception as error:
                reply = None, str(error) or repr(error)
            pickle.dump(reply, replies)
            replies.flush()
    ray.shutdown()


if __name__ == "__main__":
    main()
