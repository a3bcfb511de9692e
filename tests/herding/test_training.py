import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from heeler import herding

TINY = {"steps": 3, "width": 16, "depth": 1, "rollouts": 0}


def games(count, **options):
    config = herding.HerdingConfig(**options)
    expert = herding.load_policy("expert", config=config, noise=0.2)
    return herding.play_episodes(expert, count, seed=1, config=config)


def test_fifty_games_at_an_imitated_keyboard_are_enough(tmp_path):
    played = herding.play_episodes("novice", 50, seed=1)
    moves = np.vstack([game.actions for game in played]).round(3)
    assert len(np.unique(moves + 0.0, axis=0)) == 9
    assert 0.03 < (moves == 0).all(axis=1).mean() < 0.3
    run = herding.train(played, tmp_path, steps=3000)
    assert herding.evaluate(run.folder, 50, seed=2).success_rate >= 0.9
    assert run.losses[-1]["success_rate"] >= 0.9


def test_a_policy_learns_from_images_to_run_to_the_flock(tmp_path):
    played = herding.play_episodes(
        "expert",
        100,
        sheep_area=(0, 0, 150, 40),
        num_sheep=1,
        dog_area=(0, 110, 150, 150),
        step_limit=25,
    )
    run = herding.train(
        played, tmp_path, inputs="image", pixels=32, steps=800, reflect=False, rollouts=0
    )
    seen = herding.HerdingVectorEnv(100, played[0].config).reset(seed=7)[0]
    learned, taught = (herding.load_policy(each)(seen) for each in (run.folder, "expert"))
    assert np.corrcoef(learned[:, 0], taught[:, 0])[0, 1] > 0.7


@pytest.mark.parametrize("inputs", ["flock", "furthest", "positions", "image"])
def test_flock_sizes_mix_and_a_run_resumes_exactly(tmp_path, inputs):
    mixed = games(1, num_sheep=3, step_limit=9) + games(1, num_sheep=9, step_limit=9)
    how = TINY | {"inputs": inputs, "rotate": True, "checkpoint_every": 1}
    whole = herding.train(mixed, tmp_path / "whole", **how)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        herding.train(mixed, tmp_path / "cut", progress=interrupt, **how)
    with pytest.raises(ValueError, match="cannot resume with rotate"):
        herding.train(mixed, tmp_path / "cut", resume=True, rotate=False)
    herding.train(mixed, tmp_path / "cut", resume=True, rollouts=0)
    seen = np.arange(40.0).reshape(2, 20)
    first, second = (herding.load_policy(each, 3)(seen) for each in (whole.model, tmp_path / "cut"))
    assert first.shape == (2, 6)
    np.testing.assert_array_equal(first, second)


def test_numbers_of_dogs_mix_unless_they_are_steered_together(tmp_path):
    pair, lone = games(1, num_dogs=2, step_limit=9), games(1, step_limit=9)
    for inputs in ("flock", "image"):
        run = herding.train(pair + lone, tmp_path / inputs, inputs=inputs, **TINY)
        assert herding.load_policy(run.model, 4)(np.zeros((1, 16))).shape == (1, 8)
    run = herding.train(pair, tmp_path / "a", inputs="furthest", **TINY)
    assert herding.load_policy(run.model, 2)(np.zeros((1, 16))).shape == (1, 4)
    with pytest.raises(ValueError, match="steers 2 dogs"):
        herding.load_policy(run.folder, 1)
    with pytest.raises(ValueError, match="same number of dogs"):
        herding.train(pair + lone, tmp_path / "b", inputs="furthest", **TINY)


def test_fine_tuning_keeps_what_was_known(tmp_path):
    run = herding.train(games(3), tmp_path / "a", start="diffusion", steps=50, rollouts=20)
    assert run.losses[-1]["success_rate"] == 1
    for change in ({"width": 32}, {"inputs": "image"}):
        with pytest.raises(ValueError, match="cannot fine-tune with"):
            herding.train(games(1), tmp_path / "b", start=run.folder, **change)


def test_a_network_of_ones_own_sees_the_five_furthest(tmp_path):
    class Own(torch.nn.Linear):
        def forward(self, chunks, levels, observations):
            return chunks + super().forward(observations[:, -1:])

    assert herding.train(games(1), tmp_path, network=Own(23, 2), **TINY).losses[0]["step"] == 3


@pytest.mark.parametrize(
    ("inputs", "action"),
    [
        ("flock", [-0.3133, -0.0375, -0.1695, 0.5306]),
        ("image", [0.3395, -0.2395, -0.5476, 0.1314]),
        ("positions", [1.0, -1.0, 1.0, -1.0]),
    ],
)
def test_each_kind_of_stored_policy_plays_as_it_did(inputs, action):
    policy = herding.load_policy(Path(__file__).parents[1] / f"stored/{inputs}-v1.safetensors", 2)
    np.testing.assert_allclose(policy(np.arange(14.0) ** 2 % 97), action, atol=1e-3)


def test_a_run_of_format_1_plays_and_resumes(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    shutil.copytree(stored / "run-v1", tmp_path, dirs_exist_ok=True)
    action = herding.load_policy(tmp_path)(np.arange(8.0))
    np.testing.assert_allclose(action, [-0.59569, -0.52855], atol=1e-4)
    run = herding.train(stored / "recording-v1", tmp_path, resume=True, steps=4)
    assert [row["step"] for row in run.losses] == [2, 4]
