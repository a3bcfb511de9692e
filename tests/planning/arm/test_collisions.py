import numpy as np
import pytest
import trimesh
import yourdfpy

from heeler import _core, planning
from tests.planning.arm import robots
from tests.reference import arm as reference

MARGIN = 1e-4  # more than heeler's own


@pytest.mark.parametrize("seed", range(12))
def test_kinematics_agree_with_another_library(tmp_path, seed, isa):
    urdf = robots.random_urdf(tmp_path / "r.urdf", seed)
    world, other = planning.ArmWorld(planning.load_robot(urdf)), yourdfpy.URDF.load(str(urdf))
    states, links = robots.states_in(world, 17), world.robot.link_names
    for state, poses in zip(states, world.forward_kinematics(states, links), strict=True):
        other.update_cfg(dict(zip(world.joints, state, strict=True)))
        assert np.abs(poses - [other.get_transform(link) for link in links]).max() < 1e-5


@pytest.mark.parametrize("seed", range(16))
def test_validity_is_the_references_on_every_instruction_set(tmp_path, seed, use_isa):
    world, clearance, _ = robots.random_world(tmp_path, seed, [1, 10, 17, 40][seed % 4])
    states = robots.states_in(world, 401)
    gaps, answers = clearance(states), []
    for isa in _core.supported_isas():
        use_isa(isa)
        answers.append(world.is_valid(states))
        assert all((world.is_valid(states[:n]) == answers[0][:n]).all() for n in (1, 15, 17, 401))
    assert not answers[0][gaps <= 0].any()
    assert answers[0][gaps > MARGIN].all()
    assert [not world.contacts(state) for state in states[:40]] == answers[0][:40].tolist()


def test_an_edge_is_free_only_if_all_of_it_is(tmp_path, use_isa):
    counts = np.zeros(2, int)
    for seed in range(14):
        world, clearance, _ = robots.random_world(tmp_path, seed)
        states = robots.states_in(world, 200)
        states = states[world.is_valid(states)][:24]
        starts = states[:-1]
        ends = (
            starts
            + np.diff(states, axis=0)
            / np.linalg.norm(np.diff(states, axis=0), axis=1)[:, None].clip(2)
            * 2
        )
        free = world.edges_are_free(starts, ends)
        for isa in _core.supported_isas():
            use_isa(isa)
            assert (world.edges_are_free(starts, ends) == free).all()
        for start, end, answer in zip(starts, ends, free, strict=True):
            gap = clearance(np.linspace(start, end, 150)).min()
            assert gap > 0 if answer else gap < 0.01
            assert not answer or world.is_valid(np.linspace(start, end, 5000)).all()
            counts[int(answer)] += 1
    assert counts.min() > 30


def test_edges_that_barely_touch_are_blocked(tmp_path):
    """Each edge gets a speck, a hair within the surface that one of the spheres sweeps."""
    rng = np.random.default_rng(0)
    for seed in range(30):
        world, _, _ = robots.random_world(tmp_path, seed, 0)
        states = robots.states_in(world, 16, seed)
        for start, end in zip(states[::2], states[1::2], strict=True):
            spheres = world.spheres(
                start + np.outer(rng.random() + np.array([0, 1e-3]), end - start)
            )
            here, next_to = spheres[:, rng.integers(spheres.shape[1])]
            aside = np.cross(next_to[:3] - here[:3] + 1e-12, rng.normal(size=3))
            world.scene.add_sphere(
                "speck", 0, here[:3] + aside / np.linalg.norm(aside) * here[3] * 0.999
            )
            assert not world.edges_are_free(start, end)
            world.scene.remove("speck")


def test_links_that_barely_touch_each_other_block_an_edge(tmp_path):
    parts = [
        robots.link("base", robots.ball(0.002, (0, 1, 0))),
        robots.link("hub", robots.ball(0.01)),
    ]
    parts += [robots.link("tip", robots.ball(0.002, (1, 0, 0))), robots.joint("a", "base", "hub")]
    urdf = robots.write(
        tmp_path / "r.urdf", *parts, robots.joint("b", "hub", "tip", axis=(0, 1, 0))
    )
    world = planning.ArmWorld(planning.load_robot(urdf))
    assert not world.check_path([(-3, 0.0039), (2.9, 0.0039)])
    assert world.check_path([(-3, 0.0041), (2.9, 0.0041)])


@pytest.mark.parametrize("kind", ["box", "mesh", "cloud"])
def test_a_thin_wall_stops_a_thin_stick(tmp_path, kind, isa):
    scene, pose = (
        planning.Scene(),
        planning.Pose.from_rpy((np.cos(0.37), np.sin(0.37), 0), (0, 0, 0.37)),
    )
    if kind == "box":
        scene.add_box("wall", (0.1, 0, 0.1), pose)
    elif kind == "mesh":
        scene.add_mesh("wall", ([(-0.1, 0, -0.1), (0.1, 0, -0.1), (0, 0, 0.1)], [(0, 1, 2)]), pose)
    else:
        scene.add_cloud("wall", [(0, 0, 0)], pose, radius=0)
    world = planning.ArmWorld(planning.load_robot(robots.stick(tmp_path / "r.urdf")), scene)
    assert not world.check_path([[-3], [3]])
    assert world.check_path([[-3], [0.3679]])
    assert not planning.plan(world, [0], [1], max_samples=2000).solved


def test_a_closed_mesh_is_blocked_inside(tmp_path):
    robot, ring = (
        planning.load_robot(robots.stick(tmp_path / "r.urdf")),
        trimesh.creation.torus(0.5, 0.2),
    )
    states = np.linspace(-3, 3, 600)[:, None]
    tips = np.column_stack([np.cos(states), np.sin(states)]) - (1, 0)
    depth = 0.2 - abs(np.linalg.norm(tips, axis=1) - 0.5)
    for faces in (ring.faces, ring.faces[:, ::-1]):
        world = planning.ArmWorld(robot)
        world.scene.add_mesh("ring", (ring.vertices, faces), (1, 0, 0))
        valid = world.is_valid(states)
        assert not valid[depth > 0.01].any()
        assert valid[depth < -0.01].all()
    with pytest.raises(ValueError, match=r"tip is inside ring.*solid=False"):
        planning.plan(world, [0.5], [2])
    world.scene.remove("ring")
    world.scene.add_mesh("ring", (ring.vertices, ring.faces), (1, 0, 0), solid=False)
    assert world.is_valid([0.5])


def test_the_base_is_checked_too():
    world = planning.ArmWorld(planning.load_robot())
    world.scene.add_box("floor", (1, 1, 0.05))
    assert world.contacts("home") == [("base", "floor")]
    world.scene.allow("base", "floor")
    assert world.is_valid("home")


def test_a_base_that_stands_far_away_loses_no_precision():
    base = reference.pose((5e5, 4e6, 100), (0, 0, 0.6, 0.8))
    near, far = (
        planning.ArmWorld(planning.load_robot(), planning.Scene(b)) for b in (np.eye(4), base)
    )
    near.scene.add_box("box", (0.3, 0.3, 0.3), (0.5, 0, 0.3))
    far.scene.add_box("box", (0.3, 0.3, 0.3), base @ reference.pose((0.5, 0, 0.3)))
    states = robots.states_in(near, 3000)
    assert (near.is_valid(states) == far.is_valid(states)).all()
    assert (
        np.abs(far.forward_kinematics(states) - base @ near.forward_kinematics(states)).max() < 1e-6
    )


def test_states_past_a_limit_are_not_valid():
    world = planning.ArmWorld(planning.load_robot())
    home = world.state("home")
    past = np.add(home, [3.01, 0, 0, 0, 0, 0, 0])
    assert world.is_valid([[home, past]] * 2).tolist() == [[True, False]] * 2
    assert not world.check_path([home, past])
    assert not world.check_path(np.empty((0, 7)))
    assert world.check_path([home])
