import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from heeler import planning
from heeler.learning.reinforce import Reinforce
from heeler.planning.credit import credited
from heeler.planning.results import Trace
from heeler.planning.samplers import SHIPPED

TRAPS = planning.make_problems("flytrap", 100, seed=11)
STORED = Path(__file__).parents[1] / "stored/sampler-v1.safetensors"


def gain(problems, planner, sampler, **options):
    evaluations = planning.evaluate(problems, planner, ["uniform", sampler], **options)
    uniform, learned = (each.summary() for each in evaluations)
    assert learned["success_rate"] == 1
    return uniform["mean_cost"] / learned["mean_cost"]


def trace_of(sampler, planner="rrt", **options):
    return planning.plan(*TRAPS[0][:3], planner, sampler, keep_trace=True, **options).trace


@pytest.mark.parametrize(
    ("planner", "step", "least"), [("rrt", 1.5, 9), ("rrt_connect", 1.5, 3.5), ("est", 4, 3.5)]
)
def test_the_shipped_sampler_cuts_the_cost_on_unseen_traps(planner, step, least):
    assert gain(TRAPS, planner, "flytrap", step=step) > least


@pytest.mark.parametrize("family", SHIPPED)
def test_each_shipped_sampler_helps_each_planner(family):
    problems = planning.make_problems(family, 60, seed=11)
    world = problems[0].world
    for planner in set(world.compared or world.planners) - {"grid_search"}:
        assert gain(problems, planner, family) > 1.2


@pytest.mark.parametrize("planner", ["rrt", "est"])
@pytest.mark.parametrize(
    ("rule", "sign"), [(planning.DynamicDomain(1.5), -1), ("ball_tree:1.5", 1)]
)
def test_a_rule_is_a_threshold_with_a_floor(planner, rule, sign):
    trace = trace_of(rule, planner, step=1.5)
    liked = sign * (trace.excess - 1.5) >= 0
    np.testing.assert_allclose(trace.chances, np.where(liked, 0.95, 0.05))
    assert np.average(trace.accepted, weights=trace.weights) == pytest.approx(
        np.average(trace.chances, weights=trace.weights), abs=0.04
    )


@pytest.mark.parametrize("hidden", [[], [1], [7], [9, 17], [32, 16]])
def test_the_core_runs_the_network_that_torch_trained(isa, hidden):
    shipped = planning.load_sampler("flytrap")
    inputs = trace_of(shipped).inputs
    network = Reinforce(inputs, hidden, 0.05, seed=1)
    for _ in range(10):
        network.imitate(inputs, inputs[:, 0] > inputs[:, 0].mean(), np.ones(len(inputs), "f"), 0.05)
    trace = trace_of(dataclasses.replace(shipped, networks={"rrt": network.layers()}))
    assert np.ptp(trace.chances) > 0.1
    np.testing.assert_allclose(trace.chances, network.chances(trace.inputs).detach(), atol=1e-4)


def test_a_network_that_rejects_all_still_leaves_the_planner_complete():
    never = planning.LearnedSampler("map", ("excess",), {"est": [np.array([[-1e30, 0]], "f")]})
    result = planning.plan(*TRAPS[0][:3], "est", never)
    assert result.solved
    assert result.rejected / result.samples == pytest.approx(0.95, abs=0.01)


def test_samples_before_the_onset_are_all_accepted():
    late = dataclasses.replace(planning.load_sampler("flytrap"), onsets={"rrt": 160})
    chances = trace_of(late).chances
    assert chances[:160].min() == 1 > chances[160:].max()


def test_reinforce_learns_to_leave_traps_that_it_never_saw(tmp_path):
    planning.train("flytrap", tmp_path / "run", planners=["est"], steps=[4], iterations=80)
    assert gain(TRAPS, "est", tmp_path / "run", step=4) > 3


@pytest.mark.parametrize(
    ("objective", "returns"), [("cost", [-2, 0, 3.5, -1, 2]), ("time", [-1, 0, 5, -4, 6])]
)
def test_a_node_of_the_path_is_credited_with_the_wait_that_it_ended(objective, returns):
    rows = [  # weight, chance, accepted, on the path, F, cost, seconds, samples, seconds to draw
        [1, 0.5, 1, 0, 0, 2, 1, 1, 1],
        [16, 0.5, 0, 0, 0, 0, 0, 0, 0],
        [1, 0.5, 1, 1, 0, 3, 2, 2, 3],
        [1, 0.5, 1, 0, 0, 1, 4, 1, 1],
        [1, 0.5, 1, 1, 0, 2, 6, 1, 1],
    ]
    trace = Trace.of(np.array(rows, "f"), np.zeros((5, 1), "f"), np.zeros((5, 2)))
    config = planning.TrainConfig(objective=objective, sample_cost=0.5)
    total = {"cost": 10.5, "time": 19}[objective]
    decisions = credited(trace, config, np.random.default_rng(0))
    np.testing.assert_allclose(decisions.returns * total, returns, rtol=1e-6)


def test_a_trace_accounts_for_the_whole_plan():
    result = planning.plan(*TRAPS[0][:3], "rrt", "flytrap", keep_trace=True, shorten=False)
    trace = result.trace
    assert trace.costs.sum() == result.cost - 2  # the root, and the straight edge to the goal
    assert trace.samples.sum() == result.samples
    assert 0 < trace.on_path.sum() < len(result.path)
    assert 0 < trace.seconds.sum() + trace.draw_seconds.sum() < result.seconds


def test_imitation_alone_learns_too():
    options = {"planners": ["rrt"], "iterations": 0, "rollouts": 4, "imitation": "before"}
    assert gain(TRAPS, "rrt", planning.train("flytrap", **options)) > 3


def test_it_learns_in_a_users_own_world():
    def is_valid(states):  # a cup that opens away from the goal
        x, y = states.T
        return ~((np.abs(np.hypot(x, y) - 1) < 0.1) & ((x > 0) | (np.abs(y) > 0.12)))

    problems = [(planning.FunctionWorld([-4, -4], [4, 4], is_valid, 0.05), (0.5, 0), (3, 0))] * 40
    options = {"planners": ["rrt"], "iterations": 40, "rollouts": 8, "objective": "cost"}
    assert gain(problems, "rrt", planning.train(problems, **options), shorten=False) > 1.8


def test_training_for_cost_repeats_and_a_new_file_is_noticed(tmp_path):
    options = {"planners": ["est"], "iterations": 3, "rollouts": 4, "features": ["excess"]}
    paths = []
    for seed in (1, 1, 2):
        planning.train("flytrap", seed=seed, imitation="none", **options).save(tmp_path / "s")
        paths.append(planning.plan(*TRAPS[0][:3], "est", tmp_path / "s").path.tobytes())
    assert paths[0] == paths[1] != paths[2]


def test_a_sampler_of_format_version_1_opens_whole():
    sampler = planning.load_sampler(STORED)
    assert (sampler.features, sampler.onsets) == (("target_room", "distance"), {"rrt": 32})
    assert sampler.config["iterations"] == 60
    assert gain(TRAPS[:30], "rrt", sampler) > 4


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda arrays, _: arrays.pop("rrt/0"), "damaged"),
        (lambda arrays, _: arrays.pop("rrt/1"), "outputs"),
        (lambda arrays, _: arrays["rrt/0"].fill(np.nan), "not finite"),
        (lambda _, header: header.update(features=["distance"]), "shape"),
        (lambda _, header: header.update(features=["distance", "luck"]), "feature 'luck'"),
        (lambda _, header: header.update(onsets=[]), "damaged"),
        (lambda _, header: header.update(format_version=99), "upgrade"),
        (lambda _, header: header.update(kind="policy"), "not a heeler sampler"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, message):
    arrays = {name: array.copy() for name, array in safetensors.numpy.load_file(STORED).items()}
    with safetensors.safe_open(STORED, "np") as file:
        header = json.loads(file.metadata()["heeler"])
    damage(arrays, header)
    safetensors.numpy.save_file(arrays, tmp_path / "bad", {"heeler": json.dumps(header)})
    with pytest.raises(ValueError, match=message):
        planning.plan(*TRAPS[0][:3], "rrt", tmp_path / "bad")
