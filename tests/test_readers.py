"""Each reader of files, on samples that are spoilt at random or on purpose."""

import dataclasses
import functools
import io
import json
import operator
import os
import random
import re
import shutil
import warnings
from collections.abc import Generator
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from heeler import herding, learning, planning, pursuit
from heeler.herding.buffers import save_buffer
from heeler.herding.entrants import heats_of
from heeler.pursuit.run_file import read_run
from tests.spoilers import packed, spoil, spoil_tensors, unpacked

STORED = Path(__file__).with_name("stored")
HERON = Path(planning.__file__).with_name("shipped") / "heron.urdf"

GRID = "type octile\nheight 3\nwidth 4\nmap\n....\n.@T.\n....\n"
SCENARIOS = "version 1\n0\ta.map\t4\t3\t0\t0\t3\t2\t4.41\n1\ta.map\t4\t3\t0\t2\t3\t0\t4.41\n"
ROS = "image: a.pgm\nresolution: 0.05\norigin: [-1, 2, 0.5]\nnegate: 0\nfree_thresh: 0.2\n"
URDF = """<robot name="r">
<link name="a"><collision><geometry><sphere radius="0.1"/></geometry></collision></link>
<link name="b"><collision><origin xyz="0 0 0.2" rpy="0 0 1"/>
  <geometry><box size="0.02 0.02 0.1"/></geometry></collision></link>
<link name="c"><collision><geometry><cylinder radius="0.01" length="0.1"/></geometry></collision>
</link>
<link name="d"><collision><geometry><mesh filename="a.stl" scale="0.1 0.1 0.1"/></geometry>
</collision></link>
<joint name="j" type="revolute"><parent link="a"/><child link="b"/><origin xyz="0 0 0.1"/>
  <axis xyz="0 1 0"/><limit lower="-1" upper="1" velocity="2"/></joint>
<joint name="k" type="prismatic"><parent link="b"/><child link="c"/><origin xyz="0 0 0.4"/>
  <limit lower="0" upper="0.1"/></joint>
<joint name="l" type="continuous"><parent link="c"/><child link="d"/><origin xyz="0 0 0.2"/>
  <mimic joint="j" multiplier="2" offset="0.1"/></joint>
</robot>"""
SRDF = """<robot name="r">
<group name="arm"><chain base_link="a" tip_link="c"/></group>
<group name="all"><group name="arm"/><joint name="l"/><link name="d"/></group>
<group_state name="home" group="arm"><joint name="j" value="0"/><joint name="k" value="0"/>
</group_state>
<end_effector name="e" parent_link="c"/><virtual_joint name="v" parent_frame="floor"/>
<passive_joint name="l"/><disable_collisions link1="a" link2="b"/>
<disable_default_collisions link="d"/><enable_collisions link1="d" link2="a"/>
</robot>"""
SCENE = """
robot_state:
  joint_state: {name: [turn], position: [0.5]}
  multi_dof_joint_state: {transforms: [{translation: [0, 0, 0.1], rotation: [0, 0, 0, 1]}]}
  attached_collision_objects:
  - link_name: hand
    touch_links: [left_finger]
    object: {id: tool, pose: {position: [0, 0, 0.2]}, primitives: [{type: 2, dimensions: [0.02]}]}
fixed_frame_transforms:
- {header: {frame_id: shelf}, child_frame_id: world, transform: {translation: {x: 1}}}
allowed_collision_matrix:
  entry_names: [base, can]
  entry_values: [{enabled: [false, true]}, [true, false]]
  default_entry_names: [can]
  default_entry_values: [true]
link_padding: [{link_name: elbow, padding: 0.01}]
link_scale: [{link_name: elbow, scale: 1}]
world:
  collision_objects:
  - id: can
    header: {frame_id: shelf}
    primitives: [{type: cylinder, dimensions: [0.6, 0.05]}]
    primitive_poses: [{position: [0, 0.1, 0.3], orientation: [0.6, 0, 0, 0.8]}]
    meshes:
    - {resource: a.stl, scale: [0.1, 0.1, 0.1]}
    - {vertices: [[0, 0, 0], [1, 0, 0], {y: 1}], triangles: [{vertex_indices: [0, 1, 2]}]}
    mesh_poses: [{position: [1, 1, 1]}, {position: [2, 0, 0]}]
"""
REQUEST = """
group_name: arm
max_velocity_scaling_factor: 0.5
start_state:
  joint_state: {name: [turn, lift, twist, bend, roll, pitch, spin], position: [2, 0, 0, 1, 0, 1, 0]}
goal_constraints:
- joint_constraints: [{joint_name: turn, position: -2}]
- position_constraints:
  - link_name: hand
    header: {frame_id: base}
    target_point_offset: {z: 0.1}
    constraint_region: {primitive_poses: [{position: [0.4, 0, 0.4]}]}
  orientation_constraints: [{link_name: hand, orientation: [1, 0, 0, 0]}]
"""
IMAGES = ("png", "pgm", "bmp", "tif", "gif", "jpg")
MESHES = ("stl", "obj", "dae", "ply", "glb", "off")


def write_samples(folder):
    shutil.copytree(STORED, folder)
    texts = {"a.map": GRID, "a.scen": SCENARIOS, "ros.yaml": ROS, "a.urdf": URDF, "a.srdf": SRDF}
    texts |= {"scene.yaml": SCENE, "request.yaml": REQUEST, "city.txt": ".#c.\n.ur.\n....\n"}
    for name, text in texts.items():
        (folder / name).write_text(text)
    picture = Image.fromarray(np.uint8(np.eye(8) == 0) * 255)
    for suffix in IMAGES:
        picture.save(folder / f"a.{suffix}")
    for suffix in MESHES:
        trimesh.creation.box().export(folder / f"a.{suffix}")
    (folder / "recording-v1/1/img").mkdir()
    for row in range(4):
        picture.save(folder / f"recording-v1/1/img/{row}.bmp")
    shutil.make_archive(folder / "buffer", "zip", folder / "buffer-v1.zarr")


def use_games(path):
    for game in (games := herding.load_demos(path)):
        assert np.isfinite(game.actions).all()
        assert len(game.observations) == game.taught.shape[1] + 1
        assert game.frames is None or len(game.frames) == len(game.dogs)
    heats_of(games, 0)


def use_map(path):
    world = planning.load_map(path)
    world.clearance(world.from_cells([0.5, 0.5]))


def use_scenarios(path):
    for problem in planning.load_scenarios(path):
        assert np.isfinite([problem.start, problem.goal]).all()
        assert problem.optimum >= 0


def use_robot(path):
    robot = planning.load_robot(path.with_suffix(".urdf"), path.with_suffix(".srdf"))
    yield
    world = planning.ArmWorld(robot, group="all")
    assert np.isfinite(world.spheres(world.state("home"))).all()


def use_scene(path):
    scene = planning.load_scene(path)
    yield
    planning.ArmWorld(ROBOT, scene).contacts("home")


def use_request(path):
    problem = planning.load_request(path, ROBOT)
    yield
    planning.plan(*problem[:3], max_samples=10)


def use_sampler(path):
    sampler = planning.load_sampler(path)
    yield
    world = planning.GridWorld(np.eye(3, k=2))
    planning.plan(world, (0.5, 0.5), (2.5, 2.5), planner="rrt", sampler=sampler, max_samples=50)


def use_policy(path):
    model = learning.DiffusionModel.load(path)
    yield
    assert herding.load_policy(model)(np.arange(14.0)[None] ** 1.5).shape == (1, 2)


def use_team(path):
    team = pursuit.load_team(path, run=path.parent)
    actions = team(np.zeros((2, 128), np.float32))
    assert ((actions >= 0) & (actions < [13, 5])).all()


def use_network(path):
    network = learning.ActorCritic.load(path)
    assert all(each.isfinite().all() for each in network.parameters())


ROBOT = planning.load_robot()
# What to give the reader, the files to spoil, and a use. Up to a use's yield, errors name the file.
READERS = {
    "tables": ("recording-v1", "recording-v1/1/*.csv", use_games),
    "meta": ("recording-v1", "recording-v1/1/meta.json", use_games),
    "frames": ("recording-v1", "recording-v1/1/img/*", use_games),
    "buffer": ("buffer-v1.zarr", "buffer-v1.zarr/**/[.0]*", use_games),
    "zipped buffer": ("buffer.zip", None, use_games),
    "city": ("city.txt", None, pursuit.load_map),
    "run": ("pursuit-run-v1", "pursuit-run-v1/run.json", read_run),
    "map": ("a.map", None, use_map),
    "scenarios": ("a.scen", None, use_scenarios),
    "ros": ("ros.yaml", None, use_map),
    **{suffix: (f"a.{suffix}", None, use_map) for suffix in IMAGES},
    **{s: (f"a.{s}", None, lambda path: planning.Scene().add_mesh("a", path)) for s in MESHES},
    "urdf": ("a.urdf", None, use_robot),
    "srdf": ("a.srdf", None, use_robot),
    "scene": ("scene.yaml", None, use_scene),
    "request": ("request.yaml", None, use_request),
    "sampler": ("sampler-v1.safetensors", None, use_sampler),
    **{k: (f"{k}-v1.safetensors", None, use_policy) for k in ("flock", "image", "positions")},
    **{k: (f"pursuit-run-v1/{k}.safetensors", None, use_team) for k in ("team0", "adaptive")},
    "network": ("pursuit-run-v1/team0.safetensors", None, use_network),
}
OUR_WARNINGS = "a mesh is nearly closed|these links have a <visual>|the spheres of|.* has no joints"


def try_spoilt(reader, folder, rng):
    """It works, or else says what is wrong. Nothing else is raised, and no library warns."""
    given, pattern, use = READERS[reader]
    victim = rng.choice(sorted(folder.glob(pattern or given)))
    whole, has_loaded = victim.read_bytes(), False
    spoil(victim, rng)
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            steps = use(folder / given)
            for _ in steps if isinstance(steps, Generator) else ():
                has_loaded = True
    except (ValueError, OSError) as error:
        assert has_loaded or str(folder) in str(error), error  # noqa: PT017
    finally:
        victim.write_bytes(whole)
    leaked = [str(w.message) for w in caught if not re.match(OUR_WARNINGS, str(w.message))]
    assert not leaked, leaked


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("readers") / "samples")
    return folder


@pytest.fixture
def folder(samples, tmp_path):
    return Path(shutil.copytree(samples, tmp_path / "samples"))


@pytest.mark.parametrize("reader", READERS)
def test_a_spoilt_file_is_read_or_refused_by_name(samples, reader):
    given, _, use = READERS[reader]
    if isinstance(steps := use(samples / given), Generator):
        list(steps)
    for seed in range(8):
        try_spoilt(reader, samples, random.Random(f"{reader} {seed}"))


def replaced(old, new):
    return lambda content: content.replace(old.encode(), new.encode(), 1)


def changed(*keys, to):
    """Sets a value in JSON, or in a checkpoint's description."""

    def change(content):
        arrays, tree = (None, json.loads(content)) if content[:2] == b"{\n" else unpacked(content)
        functools.reduce(operator.getitem, keys[:-1], tree)[keys[-1]] = to
        return json.dumps(tree).encode() if arrays is None else packed(arrays, tree)

    return change


def scaled(name, factor):
    def change(content):
        arrays, description = unpacked(content)
        return packed(arrays | {name: arrays[name] * np.array([factor])}, description)

    return change


def blank_image(columns):
    Image.new("1", (columns, 1)).save(content := io.BytesIO(), "bmp")
    return content.getvalue()


ALIASES = "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40))
GROUPS = "".join(f'<group name="g{i}"/>' for i in range(1001))
NOTES, POSITIONS = "buffer-v1.zarr/.zattrs", "buffer-v1.zarr/data/pos/"
ENDS = "buffer-v1.zarr/meta/episode_ends/.zarray"
# The reader, the file if it has several, the change (None deletes), and what the message says.
REFUSALS = [
    ("tables", "recording-v1/1/pos.csv", replaced("139.", "13\0."), "not UTF-8"),
    ("tables", "recording-v1/1/pos.csv", replaced("139.795364", "1e25"), "line 1: column 2"),
    ("meta", "", lambda _: b"[" * 10**5, "not valid JSON"),
    ("meta", "", changed("won", to="false"), "won must be"),
    ("meta", "", changed("taught", to=""), "taught must list"),
    ("meta", "", changed("settings", "noise", to=10**400), "meta.json"),
    ("frames", "recording-v1/1/img/0.bmp", lambda _: blank_image(4097), "over the limit"),
    ("buffer", "buffer-v1.zarr/data/sheep_pos/0.0", None, "a chunk of data/sheep_pos is missing"),
    ("buffer", POSITIONS + "0.0", lambda content: b"\2" + b"\xff" * 30 + content[31:], "damaged"),
    ("buffer", POSITIONS + "0.0", lambda content: content[:-1], "data/pos/0.0 is cut off"),
    ("buffer", "buffer-v1.zarr/data/goal/.zarray", None, "unknown array 'goal'"),
    ("buffer", NOTES, changed("heeler", 0, "animals", to=[1, -1]), "sheep must be"),
    ("buffer", NOTES, changed("heeler", 0, "animals", to=[2, 2]), "dogs must be"),
    ("buffer", ENDS, changed("shape", to=[10**6]), "too few bytes"),
    ("buffer", ENDS, changed("shape", to=[10**12]), "over the limit"),
    ("city", "", lambda _: blank_image(8), "binary file"),
    ("run", "", changed("format_version", to="1"), "version '1', and .* version 1$"),
    ("map", "", lambda _: b".\n" * 300_000, "262,144 lines"),
    ("scenarios", "", replaced("4.41", "inf"), "line 2: 'inf'"),
    ("scenarios", "", replaced("3\t2\t4.41", "4\t2\t4.41"), "line 2: .* off the map"),
    ("ros", "", replaced("0.05", "1e39"), "resolution must be"),
    ("ros", "", replaced("negate: 0", "negate: !!bool x"), "line 4: .*'x' is not a valid bool"),
    ("ros", "", replaced("negate: 0", "saved: 2001-13-45"), "line 4: .* not a valid timestamp"),
    ("ros", "", replaced("negate: 0", "Resolution: 1"), "Resolution is given twice"),
    ("scene", "", lambda _: ALIASES.encode(), "aliases take it over the limit"),
    ("request", "", lambda _: b"start_state: 2", "start_state.* must have named fields"),
    ("urdf", "", replaced("<robot", '<?xml version="1.0" encoding="sjis"?><robot'), "not valid"),
    ("srdf", "", replaced("<group ", GROUPS + "<group "), "over the limit of 1,000"),
    ("obj", "", replaced("v -0.50000000", "v -1e300"), "within 1e.07 of zero"),
    ("obj", "", lambda content: content + b"\nf 1 2", "unexpected end of file"),
    ("off", "", lambda content: content.strip().rpartition(b"\n")[0], "unexpected end of file"),
    ("dae", "", lambda _: b"<library_images>" * 60_000, "cannot be read"),
    ("sampler", "", changed("features", to=["distance"] * 2), "a feature twice"),
    ("sampler", "", scaled("rrt/0", 1e300), "not finite"),
    ("flock", "", changed("config", "width", to=4096), "too few weights"),
    ("flock", "", scaled("model/observations.scale", 0.0), "above zero"),
    ("flock", "", scaled("model/actions.centre", np.complex64(1j)), "damaged"),
    ("image", "", changed("image_shape", to=[16, 32, 3]), "is not 768 numbers"),
    ("team0", "", changed("architecture", "choices", to=[17, 1]), "has no choices"),
    ("team0", "", changed("task", "maps", 0, 0, to=[]), "does not list its maps"),
    ("adaptive", "", changed("task", "payoffs", 0, 0, to=None), "capture rates"),
    ("network", "", changed("architecture", "memory", to=12_000), "too few weights"),
    ("network", "", scaled("head.weight", np.nan), "NaN"),
]


@pytest.mark.parametrize(("reader", "name", "change", "message"), REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(folder, reader, name, change, message):
    given, pattern, use = READERS[reader]
    victim = folder / (name or pattern or given)
    if change is None:
        victim.unlink()
    else:
        victim.write_bytes(change(victim.read_bytes()))
    with pytest.raises(ValueError, match=message) as refusal:
        next(use(folder / given))
    assert str(folder / given) in str(refusal.value)


@pytest.mark.parametrize(
    "reader", ["meta", "run", "city", "map", "scenarios", "ros", "urdf", "stl"]
)
def test_a_huge_file_is_refused_unread(folder, reader):
    given, pattern, use = READERS[reader]
    os.truncate(folder / (pattern or given), 2**30 + 1)
    with pytest.raises(ValueError, match="over the limit"):
        next(use(folder / given))


def test_a_policy_whose_task_does_not_fit_its_weights_is_refused(folder):
    path = folder / "positions-v1.safetensors"
    path.write_bytes(changed("task", "sight", "derived", to=False)(path.read_bytes()))
    with pytest.raises(ValueError, match="17"):
        list(use_policy(path))


def test_yaml_has_no_octal_numbers_and_keeps_its_aliases(folder):
    text = ROS.replace("[-1, 2, 0.5]", "[&x 010, *x, 0]")
    (folder / "ros.yaml").write_text(text)
    assert planning.load_map(folder / "ros.yaml").origin == (10, 10, 0)


def test_an_obj_file_is_read_in_each_of_its_spellings(tmp_path):
    lines = ["\ufeffv 0 0 0", "  v 1 0 0 # a", "v\t1 \\", "1 0", "v 0 1 0 1 1 1", "vn 0 0 1"]
    lines += ["f -4//1 -3//1 -2//1 -1//1", "v 0 0 5", "f 1 3", "\tf 1 2/1 -1"]
    (tmp_path / "a.obj").write_text("\r\n".join(lines), encoding="utf-8")
    (scene := planning.Scene()).add_mesh("a", tmp_path / "a.obj")
    points = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 5]])
    assert np.array_equal(scene["a"].shapes[0].numbers, points[[[0, 1, 4], [0, 1, 2], [0, 2, 3]]])


def test_a_buffer_may_hold_stray_files_and_a_dog_that_stays_at_zero(folder):
    (folder / "buffer-v1.zarr/data/.DS_Store").touch()
    (game,) = herding.load_demos(folder / "buffer-v1.zarr")
    still = dataclasses.replace(game, dogs=game.dogs * 0)
    save_buffer(folder / "b.zarr", [still], False, lambda *_: None)
    assert not herding.load_demos(folder / "b.zarr")[0].dogs.any()
    (folder / "b.zarr/data/pos/0.0").unlink()
    with pytest.raises(ValueError, match="a chunk of data/pos is missing"):
        herding.load_demos(folder / "b.zarr")
    (folder / "b.zarr/data/pos/.zattrs").unlink()  # as a writer that leaves out zeros has it
    assert not herding.load_demos(folder / "b.zarr")[0].dogs.any()


@pytest.mark.parametrize("seed", [None, -1, "run3"])
def test_a_users_own_episode_comes_back(tmp_path, seed):
    game = herding.Episode(np.ones((3, 1, 2)), np.ones((3, 5, 2)) / 3, np.ones(2), {"seed": seed})
    (read,) = herding.load_demos(herding.save_demos([game], tmp_path))
    assert np.array_equal(read.sheep, np.float32(game.sheep))
    assert read.meta == game.meta
    assert heats_of([read], 0)[0].places


def test_scenarios_share_the_map_that_their_paths_lead_to(folder):
    (folder / "a.scen").write_text(SCENARIOS.replace("a.map", "old/a.map", 1))
    first, second = planning.load_scenarios(folder / "a.scen")
    assert first.world is second.world


@pytest.mark.parametrize("learner", ["diffusion", "ppo"])
def test_a_spoilt_checkpoint_resumes_or_is_refused(tmp_path, learner, monkeypatch):
    monkeypatch.setattr("heeler.learning.curves._plot", lambda *_: None)

    def train(steps, **how):
        if learner == "ppo":
            envs, small = pursuit.PursuitVectorEnv(2), {"width": 32, "memory": 32, "horizon": 2}
            return learning.train_ppo(envs, tmp_path, steps=4 * steps, **small, **how)
        episodes = [(np.ones((9, 3)) * n, np.ones((9, 2)) * n) for n in range(3)]
        small = {"width": 16, "depth": 1, "batch_size": 4}
        return learning.train_diffusion(episodes, tmp_path, steps=steps, **small, **how)

    train(2)
    path, rng, refused = tmp_path / "checkpoint.safetensors", random.Random(0), 0
    sound = path.read_bytes()
    for _ in range(60):
        path.write_bytes(spoil_tensors(sound, rng))
        try:
            train(3, resume=True)
        except ValueError:
            refused += 1
    assert refused > 10
