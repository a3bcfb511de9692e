import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from heeler import _core


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


@pytest.mark.parametrize("name", _core.supported_isas())
def test_the_environment_variable_forces_an_instruction_set(name):
    result = python("from heeler import _core; print(_core.current_isa())", HEELER_ISA=name)
    assert result.stdout.strip() == name


def test_an_unknown_instruction_set_lists_the_choices():
    assert "runs only: baseline" in python("import heeler._core", HEELER_ISA="mmx").stderr


def test_stepping_loads_no_heavy_library():
    code = """
import sys, gymnasium, heeler
envs = gymnasium.make_vec("heeler/Herding-v0", 4)
envs.step(heeler.herding.load_policy("expert")(envs.reset()[0]))
print(sorted({"torch", "pygame", "pandas", "matplotlib"} & set(sys.modules)))
"""
    assert python(code).stdout.strip() == "[]"


@pytest.mark.skipif(platform.machine() != "x86_64" or not shutil.which("nm"), reason="x86 only")
@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_a_kernel_shares_no_function_with_another_instruction_set(name):
    """The linker keeps one copy of a shared function, and may pick one that the CPU cannot run."""
    objects = list(Path(__file__).parents[2].glob(f"build/editable/**/kernels_{name}.dir/**/*.o"))
    if not objects:
        pytest.skip("needs the object files that make leaves")
    listing = subprocess.check_output(["nm", "-C", "--defined-only", *objects], text=True)
    functions = re.findall(r" [TW] (.*)", listing)
    assert functions
    assert [f for f in functions if f"::{name}::" not in f and "compiled_kernels<" not in f] == []


def test_normal_noise_is_standard_and_independent():
    keys = np.arange(20_000, dtype=np.uint64)
    noise = np.hstack([_core.normal_noise(keys, np.full(20_000, n, np.uint32), 3) for n in (0, 1)])
    np.testing.assert_allclose(np.cov(noise.T), np.eye(6), atol=0.04)
    np.testing.assert_allclose([noise.mean(), (noise**4).mean()], [0, 3], atol=0.08)


def test_a_table_has_the_digits_that_printf_gives():
    rng = np.random.default_rng(0)
    powers = np.float32(10.0 ** np.arange(-6, 11))
    numbers = np.float32(
        [
            *(0.0, -0.0, 1e-45, 3e38, np.inf, *powers, *np.nextafter(powers, np.float32(0))),
            *np.arange(1, 2000) / 1024,  # many end in a tie
            *rng.normal(size=50_000) * 10 ** rng.uniform(-6, 10, 50_000),
        ]
    ).reshape(-1, 2)
    rows = _core.csv_rows(numbers).decode().split("\n")
    assert rows == [*(f"{a:#.9g},{b:#.9g}" for a, b in numbers.tolist()), ""]


def test_several_python_threads_share_the_pool(make_vec):
    def run(_):
        envs = make_vec(1500, num_threads=3, alarm_radius=300)
        envs.reset(seed=0)
        return [envs.step(np.ones((1500, 2)))[0] for _ in range(100)][-1].tobytes()

    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(run, range(8)))) == 1


@pytest.mark.parametrize(("worlds", "threads"), [(1, 1), (1, 2), (2, 2)])
def test_ctrl_c_stops_a_step_that_would_take_minutes(make_vec, worlds, threads):
    walls = [(100, y, 101, y) for y in np.linspace(0, 75, 60)]
    envs = make_vec(worlds, num_sheep=100_000, alarm_radius=1e4, walls=walls, num_threads=threads)
    envs.reset(seed=0)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        envs.step(np.zeros((worlds, 2)))
    with pytest.raises(gymnasium.error.ResetNeeded, match="interrupted"):
        envs.step(np.zeros((worlds, 2)))
    assert envs.reset(seed=0)[1]["first"].all()


@pytest.mark.parametrize(("worlds", "sheep"), [(256, 5), (4096, 600)])
def test_python_exits_cleanly_while_a_daemon_thread_steps(worlds, sheep):
    code = f"""
import itertools, threading, time, gymnasium, heeler
envs = gymnasium.make_vec("heeler/Herding-v0", {worlds}, num_sheep={sheep}, alarm_radius=500)
envs.reset()
actions = envs.action_space.sample()
threading.Thread(target=lambda: all(map(envs.step, itertools.repeat(actions))), daemon=True).start()
time.sleep(0.3)
"""
    result = python(code)
    assert (result.returncode, result.stderr) == (0, "")
