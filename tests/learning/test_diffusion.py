import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from heeler.learning import (
    ChunkPlayer,
    Demonstrations,
    DiffusionConfig,
    DiffusionModel,
    Sampling,
    train_diffusion,
)
from heeler.learning.diffusion.schedule import Schedule
from heeler.learning.diffusion.windows import Windows
from tests.reference import diffusers_samples

SMALL = DiffusionConfig(
    width=32,
    depth=1,
    predicted_steps=4,
    executed_steps=3,
    steps=12,
    batch_size=64,
    checkpoint_every=4,
)


def random_episodes(count=20):
    rng = np.random.default_rng(0)
    return [(rng.normal(50, 9, (9, 3)), rng.normal(-7, 2, (9, 2))) for _ in range(count)]


@pytest.fixture(scope="module")
def two_modes(tmp_path_factory):
    """From the same observation, 30% of the demonstrations go one way and 70% the other."""
    episodes = [(np.zeros((4, 1)), np.full((4, 1), 5 if i % 10 < 3 else 9)) for i in range(200)]
    config = SMALL.replace(steps=1500, width=64, depth=2, checkpoint_every=1500)
    return train_diffusion(episodes, tmp_path_factory.mktemp("modes"), config).model


@pytest.mark.parametrize("sampler", ["ddim", "ddpm"])
def test_samples_keep_both_modes_and_not_their_average(two_modes, sampler):
    policy = ChunkPlayer(two_modes, sampling=Sampling(sampler=sampler))
    chunks = np.hstack([policy(np.zeros((1500, 1))) for _ in range(3)])
    low, high = ((abs(chunks - mode) < 0.4).all(axis=1).mean() for mode in (5, 9))
    assert low == pytest.approx(0.3, abs=0.07)
    assert low + high > 0.97


@pytest.mark.parametrize("denoiser", ["mlp", "transformer", "unet"])
@pytest.mark.parametrize("observed_steps", [1, 3])
def test_each_denoiser_learns_what_to_do_when(tmp_path, denoiser, observed_steps):
    """The action is the next of a countdown, so a chunk played from the wrong index is off by 1."""
    counts = np.arange(12.0)[:, None]
    config = SMALL.replace(
        denoiser=denoiser,
        observed_steps=observed_steps,
        steps=1000,
        predicted_steps=5,
        checkpoint_every=500,
        learning_rate=5e-3,
    )
    run = train_diffusion([(100 + counts, -counts)] * 20, tmp_path, config)
    policy = ChunkPlayer(DiffusionModel.load(run.folder / "policy.safetensors"))
    actions = np.array([policy(np.full((16, 1), 100 + count)).mean() for count in range(12)])
    np.testing.assert_allclose(actions, -counts[:, 0], atol=0.4)
    assert run.losses[1]["validation"] < run.losses[0]["validation"]


def test_windows_stay_inside_their_episode():
    episodes = [(np.float32(steps)[:, None],) * 2 for steps in ([1, 2, 3], [7, 8])]
    histories, chunks = Windows(episodes, SMALL, torch.device("cpu")).at(torch.tensor([1, 3]))
    assert histories[..., 0].tolist() == [[1, 2], [7, 7]]
    assert chunks[..., 0].tolist() == [[2, 3, 3, 3], [7, 8, 8, 8]]


@pytest.mark.parametrize(
    ("count", "share", "held_out"), [(100, 0.05, 5), (2, 0.05, 0), (2, 0.9, 1)]
)
def test_the_split_is_by_episode(count, share, held_out):
    groups = np.arange(2 * count) % count
    parts = Demonstrations([([[group]], [[0]]) for group in groups], groups).split(share, 0)
    training, validation = ([seen.item() for seen, _ in part] for part in parts)
    assert len(validation) == 2 * len(set(validation)) == 2 * held_out
    assert sorted(training + validation) == sorted(groups)


class Linear(nn.Linear):
    def forward(self, chunks, levels, observations):
        return super().forward(nn.functional.dropout(chunks, 0.2, self.training))


@pytest.mark.parametrize("custom", [False, True])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, custom):
    network = Linear(2, 2) if custom else None

    def train(name, *config, **options):
        return train_diffusion(
            random_episodes(), tmp_path / name, *config, network=copy.deepcopy(network), **options
        )

    def interrupt(done, _):
        if done == 6:
            raise KeyboardInterrupt

    whole = train("whole", SMALL)
    with pytest.raises(KeyboardInterrupt):
        train("cut", SMALL, progress=interrupt)
    assert (
        DiffusionModel.load(tmp_path / "cut", copy.deepcopy(network)).config == whole.model.config
    )
    resumed = train("cut", resume=True)
    assert resumed.losses == whole.losses
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), rtol=0, atol=0)


def test_a_run_is_neither_overwritten_nor_resumed_as_another(tmp_path):
    train_diffusion(random_episodes(), tmp_path, SMALL)
    before = (tmp_path / "checkpoint.safetensors").read_bytes()
    for episodes, config, resume, message in [
        (random_episodes(), SMALL, False, "already exists"),
        (random_episodes()[::-1], SMALL, True, "other demonstrations"),
        (random_episodes(21), SMALL, True, "other demonstrations"),
        ([(a, -b) for a, b in random_episodes()], SMALL, True, "other demonstrations"),
        (random_episodes(), SMALL.replace(width=64), True, "width=64"),
        (random_episodes(), SMALL.replace(steps=5), True, "has made 12"),
    ]:
        with pytest.raises(ValueError, match=message):
            train_diffusion(episodes, tmp_path, config, resume=resume)
    assert (tmp_path / "checkpoint.safetensors").read_bytes() == before


def test_the_saved_policy_is_the_moving_average(tmp_path):
    train_diffusion(random_episodes(), tmp_path, SMALL)
    checkpoint, policy = (
        safetensors.torch.load_file(tmp_path / f"{name}.safetensors")
        for name in ("checkpoint", "policy")
    )
    name = "denoiser.leave.weight"
    assert torch.equal(policy[f"model/{name}"], checkpoint[f"model/{name}"])
    assert not torch.equal(policy[f"model/{name}"], checkpoint[f"current/{name}"])


def test_a_network_of_ones_own_trains_and_loads(tmp_path):
    run = train_diffusion(random_episodes(), tmp_path, SMALL, network=Linear(2, 2))
    loaded = DiffusionModel.load(tmp_path, Linear(2, 2))
    np.testing.assert_array_equal(*(ChunkPlayer(m)(np.ones((2, 3))) for m in (run.model, loaded)))
    with pytest.raises(ValueError, match="network="):
        DiffusionModel.load(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:-9], "truncated"),
        (lambda data: data[:40], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: data[:-4] + b"\xff" * 4, "NaN"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 7'), "format version 7"),
        (lambda data: data.replace(b'width\\": 32', b'width\\": 48'), "cannot build"),
        (lambda data: safetensors.torch.save({"a": torch.ones(1)}), "not a heeler"),
    ],
)
def test_a_damaged_checkpoint_is_named(tmp_path, spoil, message):
    path = tmp_path / "policy.safetensors"
    DiffusionModel(SMALL, 3, 2).save(path)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        DiffusionModel.load(path)


@pytest.mark.parametrize(
    ("episodes", "options", "message"),
    [
        ([], {}, "no demonstrations"),
        ([(np.zeros((3, 2)), np.zeros((4, 1)))], {}, "demonstration 0"),
        ([*random_episodes(1), (np.zeros((3, 2)), np.zeros((3, 2)))], {}, "demonstration 1"),
        ([(np.full((3, 2), np.nan), np.zeros((3, 1)))], {}, "NaN"),
        (random_episodes(), {"network": Linear(2, 1)}, r"must return \[2, 4, 2\]"),
        (random_episodes(), {"network": Linear}, "an instance"),
        (random_episodes(), {"learning_rate": 100}, "diverged"),
        (random_episodes(), {"device": "abacus"}, "no device 'abacus'"),
        (random_episodes(), {"config": SMALL.replace(learning_rate=1e30)}, "diverged"),
    ],
)
def test_bad_training_input(tmp_path, episodes, options, message):
    with pytest.raises(ValueError, match=message):
        train_diffusion(episodes, tmp_path, **{"config": SMALL} | options)


@pytest.mark.parametrize(("name", "steps"), diffusers_samples.STEP_COUNTS.items())
def test_the_samplers_agree_with_diffusers(name, steps):
    expected = json.loads(diffusers_samples.SAMPLES_PATH.read_text())[name]
    samples = Schedule(diffusers_samples.NOISE_LEVELS).sample(
        diffusers_samples.predict_velocity,
        diffusers_samples.make_noise_source(),
        steps,
        stochastic=name == "DDPMScheduler",
    )
    np.testing.assert_allclose(samples, expected, atol=1e-3, rtol=0)


def test_threads_change_no_result_and_keep_their_count(tmp_path):
    seen, before = np.random.default_rng(0).normal(size=(20, 30, 3)), torch.get_num_threads()

    def play(model):
        player = ChunkPlayer(model)
        return np.array([player(seen.reshape(-1, 3)) for _ in range(20)])

    try:
        found = []
        for threads in (1, 3):
            torch.set_num_threads(threads)
            episodes = [(each, each[:, :2]) for each in seen]
            model = train_diffusion(episodes, tmp_path / str(threads), steps=5).model
            with ThreadPoolExecutor(3) as pool:
                found += pool.map(play, [model] * 3)
            with ThreadPoolExecutor(1) as pool:
                assert pool.submit(torch.get_num_threads).result() == threads
    finally:
        torch.set_num_threads(before)
    assert all(np.array_equal(each, found[0]) for each in found)


def test_a_run_whose_log_has_a_nan_resumes(tmp_path):
    episodes = [([[0.0], [1.0]], [[1.0], [0.0]])]
    train_diffusion(episodes, tmp_path, steps=1, rollouts=lambda model: float("nan"))
    assert len(train_diffusion(episodes, tmp_path, steps=2, resume=True).losses) == 2
