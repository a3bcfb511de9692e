import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from torch.distributed.run import get_args_parser

from heeler import learning
from heeler.cli import DISTRIBUTED
from heeler.cluster import spread
from tests.skips import NO_NAMESPACE_PERMISSION

# Ray and torchrun listen, so they get a network of their own. Their processes end with it.
APART = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
LOOPBACK = ["sh", "-c", 'ip link set lo up && "$@"', "sh"]
TESTS = Path(__file__).parent


def run_apart(folder, *arguments):
    if sys.platform != "linux":
        pytest.skip("needs Linux's namespaces")
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip")
    if subprocess.run([*APART, *LOOPBACK, "true"]).returncode:
        pytest.skip(NO_NAMESPACE_PERMISSION)
    path = os.pathsep.join([str(TESTS.parent), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [*APART, *LOOPBACK, sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": path, "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-6000:]


@pytest.mark.parametrize("trial", ["same_figures", "failures"])
def test_on_a_cluster(tmp_path, trial):
    run_apart(tmp_path, TESTS / "ray_trials.py", trial)


def test_two_ranks_train_as_one(tmp_path):
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    run_apart(tmp_path, *torchrun, TESTS / "torchrun_trials.py")
    run = learning.train_ppo(gym.make_vec("heeler/Pursuit-v0", 8), tmp_path / "half", resume=True)
    assert [row["steps"] for row in run.log] == [256, 512, 768, 1024]


def check_torchrun_forwards(arguments):
    assert (
        get_args_parser().parse_args(["-m", "heeler", *arguments]).training_script_args == arguments
    )


@pytest.mark.parametrize("name", DISTRIBUTED)
def test_torchrun_forwards_a_flag_of_every_option(heeler, capsys, name):
    with pytest.raises(SystemExit):
        heeler(f"{name} --help")
    flags = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    assert len(flags) > 30
    assert flags >= set(DISTRIBUTED[name].values())
    for flag in flags - {f"--{option}" for option in DISTRIBUTED[name]}:
        check_torchrun_forwards([*name.split(), flag, "value", f"{flag}=value"])


def test_torchrun_forwards_documented_commands():
    page = (TESTS.parent / "docs/commands.md").read_text("utf-8")
    lines = re.findall(r"^torchrun .* -m heeler (.*)", page, re.MULTILINE)
    assert lines
    for line in lines:
        check_torchrun_forwards(line.split())


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (f"herd train {TESTS / 'stored/recording-v1'}", ["--start", "--start-from"]),
        ("pursuit train --against-team level0", ["--run", "--from-run"]),
    ],
    ids=list(DISTRIBUTED),
)
def test_both_flags_set_the_same_option(heeler, command, flags):
    (message,) = {heeler(f"{command} {flag} some/path", status=2) for flag in flags}
    assert "some/path" in message


def test_without_a_cluster_jobs_run_as_they_are_needed():
    done = []
    answers = spread(lambda job: done.append(job) or -job, range(5), together=2)
    assert (next(answers), done) == (0, [0])
    assert list(answers) == [-1, -2, -3, -4]


def test_a_mistake_is_named(heeler, monkeypatch):
    assert "local or HOST:PORT" in heeler("herd eval --ray nowhere", status=2)
    monkeypatch.setitem(sys.modules, "ray", None)
    assert 'pip install ".[ray]"' in heeler("plan eval --ray local", status=2)
