"""Fixtures for the benchmarks that have no peer."""

import gc
import itertools
import time

import pytest

SECONDS = 0.5  # that a feature is repeated for


@pytest.fixture
def folders(tmp_path):
    return (tmp_path / str(number) for number in itertools.count())


@pytest.fixture
def timed(benchmark, request):
    """Times a call. A first one loads its modules, and decides the number of rounds."""
    benchmark.group = (
        f"{request.module.__name__.rpartition('test_')[2]}: {request.node.originalname[5:]}"
    )

    def run(call):
        began = time.perf_counter()
        call()
        seconds = time.perf_counter() - began
        # Otherwise the odd round would pay for a walk through all that earlier tests have left.
        gc.collect()
        gc.freeze()
        benchmark.pedantic(
            call, rounds=max(3 if seconds < 2 else 1, min(200, int(SECONDS / seconds)))
        )
        gc.unfreeze()

    return run
