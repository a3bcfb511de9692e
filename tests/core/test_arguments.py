"""No argument crashes the interpreter. `make sanitize` also finds what would only be undefined."""

import contextlib
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from heeler import _core, herding, planning, pursuit
from heeler._core import planning as native
from heeler.planning.planners import check_options
from heeler.pursuit import starts

OPEN = np.zeros((6, 6), np.bool_)
SPINNER = """<robot name="spinner">
  <link name="base"/>
  <link name="arm">
    <collision><origin xyz="1 0 0"/><geometry><sphere radius="0.1"/></geometry></collision>
  </link>
  <joint name="spin" type="continuous">
    <parent link="base"/><child link="arm"/><axis xyz="0 0 1"/>
  </joint>
</robot>"""


@pytest.fixture
def spinner(tmp_path):
    (tmp_path / "spinner.urdf").write_text(SPINNER)
    return planning.ArmWorld(planning.load_robot(tmp_path / "spinner.urdf"))


def unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def ring(states):
    return np.abs(states - 0.5).max(axis=1) > 0.2


def pursuit_model(step_limit=9, **changes):
    config = pursuit.PursuitConfig()
    (city,) = config.cities
    arena = city.core, starts.crossings(city, config), starts.posts(city, config), step_limit
    rules = {name: value for name, value in config if name.endswith("_weight")}
    rules |= {"views": config.sizes, "capture_range": 1, "terminate_on_win": True}
    return _core.pursuit.Model(arenas=[arena], threads=1, **rules | changes)


@pytest.mark.parametrize(("start", "goal"), [(0, 2e6), (-1.7e308, 1.7e308)])
def test_an_endless_joint_has_a_limit_in_a_plan(spinner, start, goal):
    with pytest.raises(ValueError, match="spin at over a million radians"):
        planning.plan(spinner, [start], [goal])
    assert len(planning.plan(spinner, [-1e6], [1e6]).path) == 2


def test_plans_within_is_valid_nest_only_so_deep():
    def is_valid(states):
        if len(states) > 1:
            planning.plan(world, world.low, world.high, "est")
        return ring(states)

    world = planning.FunctionWorld(np.zeros(64), np.ones(64), is_valid)
    with pytest.raises(ValueError, match="nested over the limit of 8"):
        planning.plan(world, world.low, world.high, "est")
    assert len(planning.plan(planning.FunctionWorld([0, 0], [1, 1], ring), [0, 0], [1, 1]).path)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_the_cores_own_objects_refuse_every_pickle_protocol(protocol):
    for thing in (planning.GridWorld(OPEN).core, pursuit.Games().core):
        with pytest.raises(TypeError, match="cannot pickle"):
            pickle.dumps(thing, protocol)


def test_an_unaligned_array_is_read_but_never_written(make_vec):
    envs, actions = make_vec(3), np.ones((3, 2), np.float32)
    observations, _ = envs.reset(seed=0)
    expected = envs.step(actions)[0]
    envs.reset(seed=0)
    np.testing.assert_array_equal(envs.step(unaligned(actions))[0], expected)
    with pytest.raises(ValueError, match="out must be aligned"):
        envs._simulator.core.step(actions, unaligned(observations))


def test_any_byte_but_zero_is_true_in_a_mask(make_vec):
    envs = make_vec(3)
    envs.reset(seed=0)
    envs.step(np.ones((3, 2)))
    mask = np.array([2, 0, 255], np.uint8).view(np.bool_)
    assert envs.reset(options={"reset_mask": mask})[1]["first"].tolist() == [True, False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_batch_steps_where_no_thread_can_start():
    if "libasan" in Path("/proc/self/maps").read_text():
        pytest.skip("the sanitizer needs address space of its own")
    code = """
import resource, numpy as np
from heeler.herding import HerdingVectorEnv
envs = HerdingVectorEnv(3000, num_threads=4)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 3_000_000, resource.RLIM_INFINITY))
envs.reset()
envs.step(np.ones((3000, 2)))
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_an_edge_to_nowhere_is_not_free(value):
    core, here, nowhere = planning.GridWorld(OPEN).core, [[2.0, 2.0]], [[value, value]]
    assert not core.edges_are_free(here, nowhere)
    assert not core.edges_are_free(nowhere, here)


def test_a_vast_sphere_leaves_nothing_to_cover():
    spheres, _ = native.cover(np.eye(3)[None] / 100, 0.001, [[0, 0, 0, 9e6]])
    assert len(spheres) == 0


def test_the_core_keeps_the_worlds_of_its_plans_alive():
    options = check_options(planning.GridWorld(OPEN), "rrt", "uniform", {})
    worlds = (planning.GridWorld(OPEN).core for _ in range(2))
    assert len(native.plan_many(worlds, [(1, 1)] * 2, [(3, 3)] * 2, [options] * 2, 0, 1)) == 2


@pytest.mark.parametrize(
    "call",
    [
        partial(native.World.features, None),
        partial(native.World.default_step, None),
        partial(native.FunctionWorld, [-1e200], [1e200], 1e198, ring),
        partial(_core.normal_noise, np.zeros(1, np.uint64), np.zeros(1, np.uint32), 2**63 - 1),
        partial(pursuit_model, step_limit=2**31 - 1),
        partial(pursuit_model, capture_range=2**31 - 1),
        partial(pursuit_model, views=[-(2**31)] * 5),
        lambda: _core.pursuit.Simulator(pursuit_model(), 2**32, "DISABLED", 1, 0),
    ],
)
def test_the_core_refuses_what_it_could_not_work_with(call):
    with pytest.raises((ValueError, TypeError)):
        call()


FLOATS = [np.nan, np.inf, -np.inf, 0.0, -1.0, 5e-324, 1e-40, 1e-9, 1e6, -1e7, 3e38, -1.7e308]
WHOLE = [0, -1, 2, 257, 2**31 - 1, -(2**31), 2**31, 2**63 - 1, -(2**63)]


def spoilt(value, rng):
    """The same argument with one thing wrong."""
    if isinstance(value, float | int):
        return rng.choice(FLOATS if isinstance(value, float) else WHOLE).item()
    array, how = np.array(value), rng.integers(10)
    if how < 2:
        array.reshape(-1).view(np.uint8)[rng.integers(array.nbytes)] = rng.integers(256)
        return array
    if how < 6 and not array.dtype.names:
        places = rng.random(array.shape) < rng.random()
        array[places] = rng.choice(FLOATS if array.dtype.kind == "f" else WHOLE, 1).astype(
            array.dtype
        )
        return array
    strided = array.repeat(2, axis=-1)[..., ::2]
    read_only = np.broadcast_to(array, array.shape)
    forms = [array[:0], array[1:], array[None], array.T, strided, read_only, unaligned(array), None]
    return forms[rng.integers(len(forms))]


def calls(spinner):
    """Functions, each with arguments that it takes."""
    flock = herding.HerdingVectorEnv(3, num_sheep=20, neighbours=4, walls=[(60, 10, 90, 70)])
    seen, _ = flock.reset(seed=0)
    yield lambda moves, out: flock.step(moves, out=out), np.ones((3, 2), np.float32), seen.copy()
    yield flock.set_state, flock.get_state(), np.arange(3)
    yield herding.load_policy("expert"), seen
    yield herding.Camera(pixels=16), seen
    yield herding.DogView(), seen

    duel = pursuit.EvasionVectorEnv(3)
    duel.reset(seed=0)
    yield duel.step, np.ones(3, np.int64)
    yield duel.set_state, duel.get_state(), np.arange(3)
    yield partial(pursuit.load_map("city").visible, "scout"), np.array([3, 3])
    turn = np.ones((1, 128), np.float32), np.ones(1, np.uint64), np.ones(1, np.uint32)
    memory = np.zeros((1, _core.pursuit.CLOUD_WORDS), np.float32)
    yield partial(_core.pursuit.tracking_moves, pursuit_model()), *turn, memory, 1

    def plan(world, start, goal, step):
        return planning.plan(world, start, goal, "rrt", step=step, max_samples=50, max_nodes=500)

    trap, ends = planning.flytrap(), np.array([[27.5, 22.5], [5.5, 40.5]])
    yield trap.core.edges_are_free, ends, ends[::-1]
    yield partial(plan, trap), *ends, 2.0
    yield partial(plan, planning.PendulumWorld()), np.zeros(2), np.ones(2), 1.0
    yield partial(plan, planning.FunctionWorld([0, 0], [1, 1], ring)), np.zeros(2), np.ones(2), 0.1
    yield partial(plan, spinner), np.zeros(1), np.ones(1), 0.5
    yield lambda radius, x: planning.GridWorld(OPEN, radius).clearance(x), 0.5, np.ones((2, 2))

    def among(points, radius, states):
        scene = planning.Scene()
        scene.add_cloud("cloud", points, radius=radius)
        return planning.ArmWorld(spinner.robot, scene).is_valid(states)

    yield among, np.linspace(-1, 1, 90).reshape(30, 3), 0.01, np.ones((3, 1))
    yield spinner.inverse_kinematics, np.eye(4), np.zeros(1), 2
    yield native.cover, np.eye(3)[None] / 100, 0.01, np.full((1, 4), 0.01)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_spoilt_argument_is_taken_or_refused(spinner):
    rng = np.random.default_rng(0)
    for function, *arguments in calls(spinner):
        function(*arguments)
        for place in rng.integers(len(arguments), size=200):
            changed = [*arguments[:place], spoilt(arguments[place], rng), *arguments[place + 1 :]]
            with contextlib.suppress(ValueError, TypeError):
                function(*changed)
