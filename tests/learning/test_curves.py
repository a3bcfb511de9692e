import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from heeler import learning

EPISODES = [(each, each[:, :2]) for each in np.random.default_rng(0).normal(size=(20, 5, 3))]
TINY = {"width": 16, "depth": 1, "checkpoint_every": 2, "rollout_every": 4}


def scalars(folder):
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    return {tag: [each.step for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_the_curves_go_on_after_a_resume(tmp_path):
    how = {"rollouts": lambda model: 0.25, "log_to": "tensorboard", **TINY}
    learning.train_diffusion(EPISODES, tmp_path, steps=4, **how)
    run = learning.train_diffusion(EPISODES, tmp_path, steps=10, resume=True, **how)
    table = pd.read_csv(tmp_path / "log.csv")
    pd.testing.assert_frame_equal(table, pd.DataFrame(run.losses))
    assert table.dropna().step.tolist() == scalars(tmp_path)["success_rate"] == [4, 8, 10]
    assert scalars(tmp_path)["learning_rate"] == [2, 4, 6, 8, 10]
    assert (tmp_path / "curves.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("command", "folder", "column"),
    [
        ("plan train --planners rrt --iterations 3", "", "rrt_nodes"),
        (
            "pursuit train --against-team random --steps 2000 --worlds 16",
            "stages/evader",
            "episodes",
        ),
    ],
)
def test_the_other_learners_log_alike(heeler, tmp_path, command, folder, column):
    heeler(f"{command} --log-to tensorboard --out run")
    run = tmp_path / "run" / folder
    assert scalars(run)[column] == pd.read_csv(run / "log.csv").iloc[:, 0].tolist()
    assert (run / "curves.png").exists()


def test_wandb_gets_the_curves_offline(tmp_path):
    program = (
        "import numpy as np; from heeler import learning; "
        "learning.train_diffusion([(np.eye(3), np.eye(3))], 'run', steps=2, log_to=['wandb'])"
    )
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "HOME": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | offline, check=True
    )
    (file,) = tmp_path.glob("run/wandb/offline-run-*/*.wandb")
    assert b"training" in file.read_bytes()


def test_an_unknown_or_missing_service_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(ValueError, match="did you mean 'tensorboard'"):
        learning.train_diffusion(EPISODES, tmp_path / "a", log_to="tensorbord")
    with pytest.raises(ImportError, match="wandb extra"):
        learning.train_diffusion(EPISODES, tmp_path / "a", log_to="wandb")
    assert not (tmp_path / "a").exists()
