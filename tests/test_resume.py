"""`resume` follows the same rules in every trainer."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from heeler import learning, planning, pursuit
from tests.trainers import PPO, TRAINERS, make_problems, read_results

each_trainer = pytest.mark.parametrize("train", TRAINERS.values(), ids=TRAINERS)


@pytest.fixture(autouse=True)
def disable_plots(monkeypatch):
    monkeypatch.setattr("heeler.learning.curves._plot", lambda *_: None)


def interrupt_after(step_count):
    def report_progress(done, total):
        if done > step_count:
            raise KeyboardInterrupt

    return report_progress


def test_resume_reproduces_run_after_kill_at_each_file_operation(tmp_path):
    path = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])
    names = [name for name in TRAINERS if name != "response"]  # which runs the ladder's code
    command = [sys.executable, "-m", "tests.kill_worker", *names]
    env = os.environ | {"PYTHONPATH": path}
    worker = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, timeout=900)
    assert worker.returncode == 0, worker.stderr.decode()


@each_trainer
def test_resume_starts_run_and_then_leaves_it_unchanged(tmp_path, train):
    train(tmp_path / "missing", resume=True)
    expected = read_results(tmp_path / "missing")
    assert not any(path.name.startswith(".") for path in expected)
    (tmp_path / "logged/tensorboard").mkdir(parents=True)
    train(tmp_path / "logged", resume=True)
    assert read_results(tmp_path / "logged") == expected | {Path("tensorboard"): None}

    train(tmp_path / "missing", resume=True)
    with pytest.raises(ValueError, match="resume it"):
        train(tmp_path / "missing")
    with pytest.raises(ValueError, match="cannot resume with seed=4"):
        train(tmp_path / "missing", resume=True, seed=4)
    with pytest.raises(ValueError, match="to resume"):
        train(None, resume=True)
    assert read_results(tmp_path / "missing") == expected


@each_trainer
@pytest.mark.parametrize("name", ["notes.txt", "log.csv", "policy.safetensors", ".git"])
def test_resume_rejects_directory_that_is_not_a_run(tmp_path, train, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match=f"cannot resume: .* contains {name}"):
        train(tmp_path, resume=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


@pytest.mark.parametrize(
    ("owner", "other"), [("ppo", "diffusion"), ("diffusion", "sampler"), ("ppo", "ladder")]
)
def test_resume_rejects_run_of_another_trainer(tmp_path, owner, other):
    TRAINERS[owner](tmp_path)
    expected = read_results(tmp_path)
    with pytest.raises(ValueError, match=r"is not a heeler|no run\.json"):
        TRAINERS[other](tmp_path, resume=True)
    assert read_results(tmp_path) == expected


def test_run_without_checkpoint_has_no_policy_and_can_start_again(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        TRAINERS["diffusion"](tmp_path, progress=interrupt_after(0))
    with pytest.raises(ValueError, match="no checkpoint"):
        learning.DiffusionModel.load(tmp_path)
    assert TRAINERS["diffusion"](tmp_path, seed=4).model.config.seed == 4


def test_ppo_rejects_fewer_steps_and_another_map(tmp_path):
    learning.train_ppo(pursuit.PursuitVectorEnv(4), tmp_path, steps=64, **PPO)
    with pytest.raises(ValueError, match="has made 64"):
        learning.train_ppo(pursuit.PursuitVectorEnv(4), tmp_path, steps=16, resume=True)
    envs = pursuit.PursuitVectorEnv(4, map=pursuit.generate_city(12, seed=0))
    with pytest.raises(ValueError, match=r"envs\.task"):
        learning.train_ppo(envs, tmp_path, steps=128, resume=True)


def test_plan_train_resumes_with_saved_options(heeler):
    first = heeler("plan train --planners est --iterations 2 --seed 5 --out run --resume --json")
    second = heeler("plan train --out run --resume --json")
    assert second["seed"] == 5
    assert [each["mean_nodes"] for each in second["results"]] == [
        each["mean_nodes"] for each in first["results"]
    ]


def test_sampler_does_not_resume_on_another_map(tmp_path):
    def train(wall_length):
        blocked = np.zeros((20, 20), bool)
        blocked[:wall_length, 10] = True
        problems = [(planning.GridWorld(blocked), (2.5, 2.5), (17.5, 2.5))]
        planning.train(problems, tmp_path, planners=["est"], iterations=1, rollouts=4, resume=True)

    train(12)
    with pytest.raises(ValueError, match="other problems"):
        train(15)


def test_sampler_resumes_within_each_phase(tmp_path, monkeypatch):
    monkeypatch.setattr("heeler.planning.training.IMITATION_STEPS", 3)
    train = TRAINERS["sampler"]
    options = {"planners": ["rrt_star"], "imitation": "both", "iterations": 12}
    train(tmp_path / "expected", **options)
    for step_count in (1, 5, 14, 16):
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "run", resume=True, progress=interrupt_after(step_count), **options)
    with pytest.raises(ValueError, match="other problems"):
        planning.train(make_problems()[::-1], tmp_path / "run", resume=True)
    train(tmp_path / "run", resume=True, repeat_options=False)
    assert read_results(tmp_path / "run") == read_results(tmp_path / "expected")
