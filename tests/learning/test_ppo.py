import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from hypothesis import given
from hypothesis import strategies as st

from heeler import _core
from heeler.learning import ActorCritic, train_ppo
from heeler.learning.ppo.frozen import FrozenNetwork
from heeler.learning.ppo.network import Architecture
from heeler.learning.ppo.rollouts import Rollout, advantages_of

SMALL = {"width": 32, "memory": 32, "horizon": 16, "minibatches": 2, "learning_rate": 0.01}


class Task(VectorEnv):
    """Episodes of 3 to 6 steps. An observation is the cue, shown at the first step, and a bell."""

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, worlds=64):
        self.num_envs = worlds
        self.single_observation_space = gym.spaces.Box(-1, 1, (2,))
        self.single_action_space = gym.spaces.Discrete(2, start=5)
        self.action_space = batch_space(self.single_action_space, worlds)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age, self.length = np.zeros((3, self.num_envs), int)
        return self.observe(), {}

    def observe(self):
        fresh = self.age > self.length - (self.length == 0)
        self.cue[fresh] = self.np_random.integers(2, size=fresh.sum())
        self.length[fresh], self.age[fresh] = self.np_random.integers(3, 7, fresh.sum()), 0
        return np.column_stack([(2 * self.cue - 1) * (self.age == 0), self.age == self.length - 1])

    def step(self, actions):
        self.age += 1
        ended = self.age == self.length
        won = ended & (actions - 5 == self.cue)
        return self.observe(), won * 1.0, ended, np.zeros_like(ended), {"won": won}


class Treadmill(Task):
    """Pays 1 at each step, until a time-out that no observation foretells."""

    def step(self, actions):
        observations, _, ended, never, _ = super().step(actions)
        return observations * 0, 1.0 * (self.age > 0), never, ended, {}


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_it_learns_a_task_that_needs_memory(tmp_path, precision):
    run = train_ppo(
        Task(), tmp_path, steps=80_000, checkpoint_every=10, precision=precision, **SMALL
    )
    assert run.log[0]["win_rate"] < 0.9
    assert run.log[-1]["win_rate"] > 0.97
    assert (tmp_path / "log.csv").read_text().startswith("steps,seconds,episodes,return,win_rate")


@pytest.mark.parametrize(("bootstrap", "value"), [(True, 5), (False, 3.1)])
def test_a_time_out_is_bootstrapped_unless_it_is_a_rule(tmp_path, bootstrap, value):
    options = {"discount": 0.8, "bootstrap_timeouts": bootstrap, "precision": "float32"}
    network = train_ppo(Treadmill(), tmp_path, steps=100_000, **options, **SMALL).network
    assert network(torch.zeros(1, 1, 2), network.new_memory(1))[1].item() == pytest.approx(
        value, abs=0.25
    )


@given(st.integers(0, 2**32), st.booleans())
def test_advantages_equal_their_definition(seed, bootstrap):
    rng = np.random.default_rng(seed)
    rewards, values = rng.normal(size=(9, 3)), rng.normal(size=(10, 3))
    terminated, truncated = rng.random((2, 9, 3)) < 0.2
    rollout = Rollout(*[None] * 5, *map(torch.tensor, (values, rewards, terminated, truncated)))
    found = advantages_of(rollout, 0.9, 0.7, bootstrap)
    for start, world in np.ndindex(9, 3):
        total = 0
        for t in range(start, 9):
            worthless = terminated[t, world] or (truncated[t, world] and not bootstrap)
            error = (
                rewards[t, world]
                + (0 if worthless else 0.9 * values[t + 1, world])
                - values[t, world]
            )
            total += 0.63 ** (t - start) * error
            if terminated[t, world] or truncated[t, world]:
                break
        assert found[start, world].item() == pytest.approx(total, abs=1e-5)


def lively_network(observed=7):
    torch.manual_seed(0)
    network = ActorCritic(Architecture(observed, [3, 40], 0, 64, 32))
    with torch.no_grad():
        network.head.weight.mul_(100)
        network.lstm.weight_hh_l0.mul_(8)
    return network


def test_a_closing_step_clears_the_memory_and_stops_the_gradient():
    network, seen = lively_network(), torch.randn(8, 2, 7, requires_grad=True)
    closing = torch.zeros(8, 2, dtype=torch.bool)
    closing[3, 0] = True
    logits = network(seen, network.new_memory(2), closing)[0]
    alone = network(seen[4:], network.new_memory(2))[0]
    assert torch.allclose(logits[4:, 0], alone[:, 0], atol=1e-6)
    assert not torch.allclose(logits[4:, 1], alone[:, 1], atol=1e-3)
    logits[4:].sum().backward()
    assert not seen.grad[:4, 0].any()
    assert seen.grad[:4, 1].all()
    assert not network.lstm.weight_ih_l0.grad[:, -1].any()


@pytest.mark.parametrize("worlds", [1, 5, 7, 13, 25, 50])
def test_the_core_plays_a_network_as_torch_does(tmp_path, isa, use_isa, worlds):
    lively_network().save(tmp_path / "net")
    network, frozen = ActorCritic.load(tmp_path / "net"), FrozenNetwork(tmp_path / "net", threads=2)
    seen = 3 * torch.randn(6, worlds, 7)

    def play(part):
        memory = np.zeros((part.shape[1], 3 + frozen.memory_size), np.float32)
        return np.array([frozen.step(each.numpy(), memory, 3) for each in part])

    found = play(seen)
    assert found == pytest.approx(
        network(seen, network.new_memory(worlds))[0].detach().numpy(), abs=1e-4
    )
    use_isa("baseline")
    assert np.array_equal(play(seen[:, -1:]), found[:, -1:])


def test_choices_are_drawn_by_their_softmax():
    chances = [0.1, 0.6, 0.3, 0.999, 0.001]
    logits = np.tile(np.log(chances, dtype=np.float32) + 200, (20_000, 1))
    choices = _core.draw_choices(
        logits, [3, 2], np.arange(20_000, dtype=np.uint64), np.zeros(20_000, np.uint32)
    )
    assert np.hstack([np.bincount(each) for each in choices.T]) / 20_000 == pytest.approx(
        chances, abs=0.01
    )


def test_the_result_does_not_depend_on_the_threads(tmp_path):
    before, files = torch.get_num_threads(), []
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            run = train_ppo(
                Task(1100), tmp_path / str(threads), steps=30_000, **SMALL | {"width": 192}
            )
            assert torch.get_num_threads() == threads
            files.append((run.folder / "policy.safetensors").read_bytes())
    finally:
        torch.set_num_threads(before)
    assert files[0] == files[1]


def test_it_learns_and_resumes_in_an_environment_of_gymnasiums(tmp_path):
    envs = gym.make_vec("CartPole-v1", 64)
    first = train_ppo(envs, tmp_path, steps=10_000, checkpoint_every=10, **SMALL)
    with pytest.raises(ValueError, match="resume it"):
        train_ppo(envs, tmp_path)
    with pytest.raises(ValueError, match="cannot resume with clip"):
        train_ppo(envs, tmp_path, resume=True, clip=0.1)
    with pytest.raises(ValueError, match="another number of worlds"):
        train_ppo(gym.make_vec("CartPole-v1", 3), tmp_path, resume=True)
    second = train_ppo(envs, tmp_path, resume=True, steps=120_000)
    assert second.log[0] == first.log[0]
    assert second.log[-1]["return"] > 3 * first.log[0]["return"]


def test_an_environment_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(ValueError, match="Discrete or MultiDiscrete"):
        train_ppo(gym.make_vec("heeler/Herding-v0", 2), tmp_path)
    with pytest.raises(ValueError, match="next_step"):
        train_ppo(gym.make_vec("heeler/Pursuit-v0", 2, autoreset_mode="same_step"), tmp_path)

    class Broken(Task):
        def observe(self):
            return super().observe() * np.nan

    with pytest.raises(ValueError, match="diverged"):
        train_ppo(Broken(), tmp_path, steps=10, **SMALL)
    assert not any(tmp_path.iterdir())
