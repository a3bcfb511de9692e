"""A connection to AirSim that cannot hang, and that says what went wrong."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import urlsplit

from heeler.extras import needs_extra

with needs_extra("airsim", "flying in AirSim"):
    import cosysairsim as airsim  # type: ignore[import-untyped]
    from msgpackrpc import error as rpc  # type: ignore[import-untyped]

__all__ = ["Link", "airsim"]
PORT = 41451


class Link:
    """The client runs an event loop, so it gets a thread of its own: a notebook has one already."""

    def __init__(self, address: str, timeout: int) -> None:
        try:
            parts = urlsplit(f"//{address}")
            host, port = parts.hostname, PORT if parts.port is None else parts.port
        except ValueError:
            host = None
        if not host or parts.path:
            raise ValueError(f"AirSim's address must be HOST or HOST:PORT, not {address!r:.60}")
        self._name, self._timeout = f"AirSim at {host}:{port}", timeout
        self._answered = self._broken = False
        self._pending: Future[Any] | None = None
        self._thread = ThreadPoolExecutor(1, "airsim")
        self._client = self._thread.submit(self._open, host, port).result()

    def _open(self, host: str, port: int) -> Any:
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(lambda *_: None)  # the call that waits reports the failure
        asyncio.set_event_loop(self._loop)
        client = airsim.MultirotorClient(host, port, self._timeout)
        # It would connect again without a word, and wait for the answer that was lost.
        client.client._transport._reconnect_limit = 1
        return client

    def call(
        self,
        method: str,
        *arguments: Any,
        read: Callable[[Any], Any] = lambda answer: answer,
        **keywords: Any,
    ) -> Any:
        """`read` takes what is needed out of the answer, and fails on one that lacks it."""
        call: Callable[..., Any] = getattr(self._client, method)
        self._pending = self._thread.submit(call, *arguments, **keywords)
        try:
            answer = read(self._pending.result(self._timeout + 2))
        except (rpc.TransportError, rpc.TimeoutError, TimeoutError) as error:
            self._broken = True
            if not isinstance(error, rpc.TransportError):
                cause = f"{self._name} did not answer {method} within {self._timeout} s"
            elif self._answered:
                cause = f"the link to {self._name} dropped"
            else:
                cause = f"{self._name} refused the connection: is the simulator running?"
            raise ConnectionError(cause) from None
        except rpc.RPCError as error:
            raise ConnectionError(f"{self._name} refused {method}: {error}") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            cause = f"{self._name} gave an answer to {method} that is not understood: {error}"
            raise ConnectionError(cause) from None
        if not self._answered:
            self._answered = True
            self._thread.submit(self._disable_nagle)
        return answer

    def _disable_nagle(self) -> None:
        """Sets TCP_NODELAY: a request after an unanswered one could otherwise wait for 40 ms."""
        for connection in self._client.client._transport._sockets:
            connection._stream.set_nodelay(True)

    def check(self, task: Any, method: str) -> None:
        """Of a call that was not waited for. One that is still running is no failure."""
        if task.error is not None and not isinstance(task.error, rpc.RPCError):
            raise ConnectionError(f"{self._name} refused {method}: {task.error}")

    def close(self, *last_calls: tuple[Any, ...]) -> None:
        if self._pending and not wait([self._pending], 1).done:  # after Ctrl-C
            self._broken = True
            self._loop.call_soon_threadsafe(self._client.client.on_connect_failed, "it was closed")
        with contextlib.suppress(ConnectionError):
            for call in () if self._broken else last_calls:
                self.call(*call)
        with contextlib.suppress(TimeoutError):
            self._thread.submit(self._close).result(1)
        self._thread.shutdown(wait=False)

    def _close(self) -> None:
        self._client.client.close()
        tasks = asyncio.all_tasks(self._loop)
        for task in tasks:
            task.cancel()
        self._loop.run_until_complete(
            asyncio.gather(*tasks, asyncio.sleep(0), return_exceptions=True)
        )
        self._loop.close()
