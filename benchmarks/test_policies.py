"""Policies, and the functions behind the commands."""

import gymnasium as gym
import pytest
import torch

from benchmarks.peers.original_transformer import OriginalTransformer
from heeler import herding
from heeler.cli import main


@pytest.fixture
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    return herding.collect(tmp_path_factory.mktemp("demos"), 200).folder


def first_action(policy, observations):
    policy.reset()
    return policy(observations)


def start(worlds, sheep=5):
    return gym.make_vec("heeler/Herding-v0", worlds, num_sheep=sheep).reset(seed=0)[0]


@pytest.mark.usefixtures("one_thread")
@pytest.mark.parametrize("player", ["heeler", "original"])
def test_one_chunk(benchmark, player):
    benchmark.group = "an action chunk for one world, on one thread"
    if player == "heeler":
        benchmark(first_action, herding.load_policy("diffusion"), start(1))
    else:
        benchmark(OriginalTransformer().chunk)


@pytest.mark.usefixtures("one_thread")
def test_many_chunks(benchmark):
    benchmark.group = "action chunks for 4096 worlds, on one thread"
    benchmark(first_action, herding.load_policy("diffusion"), start(4096))


@pytest.mark.parametrize("name", ["expert", "strombom"])
@pytest.mark.parametrize(("sheep", "worlds"), [(5, 4096), (100, 256)])
def test_scripted(benchmark, sheep, worlds, name):
    benchmark.group = f"scripted actions for {worlds} worlds, {sheep} sheep, on one thread"
    benchmark(herding.load_policy(name, num_threads=1), start(worlds, sheep))


@pytest.mark.benchmark(group="200 games")
class TestCommands:
    def test_collect(self, benchmark, folders):
        benchmark(lambda: herding.collect(next(folders), 200))

    def test_load_demos(self, benchmark, recordings):
        benchmark(herding.load_demos, recordings)

    @pytest.mark.parametrize("name", ["expert", "diffusion"])
    def test_evaluate(self, benchmark, name):
        benchmark(herding.evaluate, name, 200)

    def test_train_500_steps(self, benchmark, recordings, folders):
        episodes = herding.load_demos(recordings)
        benchmark(lambda: herding.train(episodes, next(folders), steps=500, rollouts=0))


@pytest.mark.benchmark(group="heeler demo")
def test_demo(benchmark, tmp_path):
    assert benchmark.pedantic(main, [["demo", "--out", str(tmp_path)]]) == 0
