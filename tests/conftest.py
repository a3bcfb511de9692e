import json
import os
import signal
import sys

import gymnasium
import hypothesis
import pytest

from heeler import _core
from heeler.cli import main

pytest_plugins = ["tests.skips"]

os.environ["SDL_VIDEODRIVER"] = "dummy"
# A shell's background job ignores Ctrl-C, and the tests that send it would run for hours.
signal.signal(signal.SIGINT, signal.default_int_handler)
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def use_isa():
    before = _core.current_isa()
    yield _core.use_isa
    _core.use_isa(before)


@pytest.fixture(params=_core.supported_isas())
def isa(request, use_isa):
    use_isa(request.param)
    return request.param


@pytest.fixture(scope="session")
def make_vec():
    return lambda worlds, **options: gymnasium.make_vec("heeler/Herding-v0", worlds, **options)


@pytest.fixture
def heeler(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in line else out

    return run
