import sys

import numpy as np
import pytest
import trimesh

from heeler import planning
from heeler.planning.arm import shapes
from tests.planning.arm import robots
from tests.planning.arm.robots import ball, collision, joint, link, stick, write
from tests.reference import arm as reference

PLACE = {"xyz": (0.1, -0.2, 0.3), "rpy": (0.3, 0.9, -1.2)}
POSE = planning.Pose.from_rpy(*PLACE.values()).matrix


def in_spheres(points, spheres):
    return (np.linalg.norm(points[:, None] - spheres[:, :3], axis=2) <= spheres[:, 3]).any(axis=1)


def on_spheres(spheres):
    ways = np.random.default_rng(0).normal(size=(200, 1, 3))
    return (
        spheres[:, :3] + ways / np.linalg.norm(ways, axis=2, keepdims=True) * spheres[:, 3:]
    ).reshape(-1, 3)


@pytest.mark.parametrize("tolerance", [None, 0.006])
@pytest.mark.parametrize(
    ("shape", "kind", "size"),
    [
        ('<box size="0.12 0.06 0.3"/>', "box", (0.12, 0.06, 0.3)),
        ('<box size="0.1 0.1 0"/>', "box", (0.1, 0.1, 0)),
        ('<cylinder radius="0.05" length="0.3"/>', "cylinder", (0.05, 0.3)),
        ('<capsule radius="0.04" length="0.2"/>', "capsule", (0.04, 0.2)),
        ('<mesh filename="cube.stl" scale="0.12 -0.06 0.3"/>', "box", (0.12, 0.06, 0.3)),
    ],
)
def test_spheres_contain_a_shape_and_little_more(tmp_path, shape, kind, size, tolerance):
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "cube.stl")
    robot = planning.load_robot(
        stick(tmp_path / "r.urdf", collision(shape, **PLACE)), tolerance=tolerance
    )
    spheres, excess, obstacle = robot.links[1].spheres, robot.links[1].excess, (kind, POSE, size)
    # Clipping puts many of the points on the surface, its edges and its corners.
    points = np.random.default_rng(0).uniform(-0.2, 0.2, (20_000, 3))
    if kind == "box":
        points = points.clip(-np.divide(size, 2), np.divide(size, 2))
    else:
        points[:, :2] *= np.minimum(0.4, size[0] * (1 - 1e-12) / np.hypot(*points[:, :2].T))[
            :, None
        ]
        points[:, 2] = (
            points[:, 2].clip(-size[1] / 2, size[1] / 2) if kind == "cylinder" else points[:, 2]
        )
    points = points @ POSE[:3, :3].T + POSE[:3, 3]
    inside = points[reference.distance(points, obstacle) < 1e-12]
    assert len(inside) > 5000
    assert in_spheres(inside, spheres).all()
    assert excess * 0.7 < reference.distance(on_spheres(spheres), obstacle).max() < excess + 1e-6
    assert excess < (tolerance or 0.012) + 1e-6


def test_links_that_pass_close_are_covered_tightly(tmp_path):
    """A wheel turns 8 mm above a plate, whatever its two joints do."""
    plate = link("plate", collision('<cylinder radius="0.08" length="0.1"/>'))
    wheel = link("wheel", collision('<box size="0.1 0.1 0.2"/>', (0.03, 0, 0.158)))
    joints = joint("a", "plate", "hub"), joint("b", "hub", "wheel")
    robot = planning.load_robot(
        write(tmp_path / "r.urdf", plate, link("hub", ball(0.001)), wheel, *joints)
    )
    assert {"plate", "wheel"} not in robot.skipped
    assert planning.ArmWorld(robot).check_path([(-3, -3), (3, 2)])
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (20_000, 3)).clip(-1, 1)
    assert in_spheres(points * (0.05, 0.05, 0.1) + (0.03, 0, 0.158), robot.links[2].spheres).all()


def test_a_hole_in_a_mesh_stays_open(tmp_path):
    ring = trimesh.creation.torus(0.1, 0.03)
    ring.export(tmp_path / "ring.OBJ", file_type="obj")
    spheres = (
        planning.load_robot(stick(tmp_path / "r.urdf", collision('<mesh filename="ring.OBJ"/>')))
        .links[1]
        .spheres
    )
    core = np.array([(0.1 * np.cos(a), 0.1 * np.sin(a), 0) for a in range(60)])
    assert in_spheres(np.vstack([ring.vertices, ring.triangles_center, core]), spheres).all()
    assert not in_spheres(core / 2, spheres).any()


@pytest.mark.parametrize("suffix", ["stl", "obj", "ply", "glb", "dae"])
def test_meshes_are_found_in_their_package(tmp_path, suffix):
    for folder in ("my_robot-main/urdf", "my_robot-main/meshes", "elsewhere/deep/er/still"):
        (tmp_path / folder).mkdir(parents=True)
    mesh = tmp_path / f"my_robot-main/meshes/part.{suffix}"
    trimesh.creation.box((0.1, 0.2, 0.3)).export(mesh)
    if suffix == "dae":
        trimesh.creation.box((100, 200, 300)).export(mesh)
        mesh.write_text(
            mesh.read_text().replace("<asset>", '<asset><unit name="mm" meter="0.001"/>')
        )
    tip = collision(f'<mesh filename="package://my_robot/meshes/part.{suffix}"/>')
    near = planning.load_robot(stick(tmp_path / "my_robot-main/urdf/r.urdf", tip))
    reach = (np.abs(near.links[1].spheres[:, :3]) + near.links[1].spheres[:, 3:]).max(axis=0)
    assert reach == pytest.approx([0.056, 0.106, 0.156], abs=0.007)
    far = stick(tmp_path / "elsewhere/deep/er/still/r.urdf", tip)
    with pytest.raises(
        ValueError, match=r"link tip: the mesh package://.*part.* is missing.*my_robot"
    ):
        planning.load_robot(far)
    found = planning.load_robot(far, packages={"my_robot": tmp_path / "my_robot-main"})
    assert np.array_equal(found.links[1].spheres, near.links[1].spheres)


def test_no_geometry_is_dropped_in_silence(tmp_path):
    text = trimesh.exchange.stl.export_stl_ascii(trimesh.creation.box())
    (tmp_path / "cut.stl").write_text(text + text.rpartition("endsolid")[0])
    with pytest.raises(ValueError, match=r"cut\.stl cannot be read: unexpected end of file"):
        planning.Scene().add_mesh("cut", tmp_path / "cut.stl")
    with pytest.warns(UserWarning, match="<visual> but no <collision>.*: tip"):
        planning.load_robot(stick(tmp_path / "r.urdf", "<visual/>"))
    globe = trimesh.creation.icosphere(1)
    with pytest.warns(UserWarning, match="nearly closed"):
        planning.Scene().add_mesh("holed", (globe.vertices, globe.faces[1:]))


def test_only_meshes_need_the_extra(tmp_path, monkeypatch):
    trimesh.creation.box().export(tmp_path / "cube.stl")
    monkeypatch.setitem(sys.modules, "trimesh", None)
    assert planning.plan(*planning.make_problems("table", 1)[0][:3]).solved
    assert (
        planning.load_robot(stick(tmp_path / "r.urdf", collision('<box size="1 1 1"/>')))
        .links[1]
        .excess
    )
    with pytest.raises(ImportError, match=r"cube\.stl needs the arm extra"):
        planning.load_robot(stick(tmp_path / "r.urdf", collision('<mesh filename="cube.stl"/>')))


def chain(path):
    """b and d always overlap. a and d can touch."""
    links = [
        link("a", ball(0.1, (0.5, 0, 0))),
        link("b", ball(0.1)),
        link("bare"),
        link("c", ball(0.1)),
    ]
    links.append(link("d", ball(0.1), ball(0.1, (-0.5, 0, 0))))
    pairs = [("a", "b"), ("b", "bare"), ("bare", "c"), ("c", "d")]
    return write(path, *links, *(joint(f"j{i}", *pair) for i, pair in enumerate(pairs)))


def test_pairs_to_skip_are_worked_out(tmp_path):
    robot = planning.load_robot(chain(tmp_path / "r.urdf"))
    assert sorted(map("".join, map(sorted, robot.skipped))) == ["ab", "bc", "bd", "cd"]
    assert planning.ArmWorld(robot).contacts([3, 0, 0, 0]) == [("d", "a")]


def test_an_srdf_gives_groups_states_and_pairs(tmp_path):
    srdf = write(
        tmp_path / "r.srdf",
        '<group name="chain"><chain base_link="b" tip_link="c"/></group>',
        '<group name="all"><link name="d"/><group name="chain"/><joint name="j0"/></group>',
        '<group name="stale"><joint name="gone"/></group><passive_joint name="j0"/>',
        '<group_state name="up" group="chain"><joint name="j1" value="1"/>',
        '<joint name="j2" value="2"/></group_state>',
        '<disable_default_collisions link="d"/><enable_collisions link1="a" link2="d"/>',
        '<disable_collisions link1="a" link2="camera"/>',
    )
    with pytest.warns(UserWarning, match="touch in every state.*b and c"):
        robot = planning.load_robot(chain(tmp_path / "r.urdf"), srdf)
    assert {"a", "d"} not in robot.skipped
    assert {"b", "d"} in robot.skipped
    assert planning.ArmWorld(robot, group="all").joints == ("j1", "j2", "j3")
    assert planning.ArmWorld(robot, group="chain").state("up").tolist() == [1, 2]
    for group, cause in (
        ("stale", "group stale: unknown joint 'gone'"),
        ("chains", "unknown group"),
    ):
        with pytest.raises(ValueError, match=cause):
            planning.ArmWorld(robot, group=group)


def test_a_urdf_as_people_save_it_gives_the_same_robot(tmp_path):
    urdf = robots.random_urdf(tmp_path / "r.urdf", 3)
    clean, text = planning.ArmWorld(planning.load_robot(urdf)), urdf.read_text()
    states = robots.states_in(clean, 5)
    declared = '<?xml version="1.0" encoding="{}"?>\n<!-- ${{é}} <xacro:if> -->' + text
    for content in (
        declared.format("utf-8").encode("utf-8-sig"),
        declared.format("utf-16").encode("utf-16"),
        declared.format("iso-8859-1").encode("latin-1"),
        ("\n\n" + declared.format("utf-8")).replace("\n", "\r\n").encode(),
        text.replace(
            "<robot ", '<robot xmlns="http://www.ros.org" xmlns:xacro="http://x/xacro" '
        ).encode(),
        text.replace("revolute", "Revolute").replace("collision>", "Collision>").encode(),
        text.replace('xyz="0.0 0.0 0.0"', 'xyz=" 0,\t0, 0 "').encode(),
    ):
        urdf.write_bytes(content)
        assert np.array_equal(
            planning.ArmWorld(planning.load_robot(urdf)).spheres(states), clean.spheres(states)
        )


BASE, TIP = link("base"), link("tip", ball(0.1))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (
            [BASE, TIP, joint("j", "base", "tip", "floating")],
            "joint j: its type floating is not supported",
        ),
        ([BASE, TIP, joint("j", "base", "tip", "planar")], "joint j: its type planar"),
        ([BASE, TIP, joint("j", "base", "top")], "joint j: unknown link 'top'"),
        ([BASE, TIP, joint("j", "base", "tip", more="")], "joint j: a revolute joint needs <limit"),
        (
            [BASE, TIP, joint("j", "base", "tip", more='<limit lower="1" upper="0"/>')],
            "lower limit",
        ),
        ([BASE, TIP, joint("j", "base", "tip", axis=(0, 0, 0))], "axis is zero"),
        ([BASE, TIP, joint("j", "base", "tip", xyz=(0, np.nan, 0))], "joint j: xyz=.*nan"),
        ([BASE, TIP, joint("j", "base", "tip", xyz=(0, 1))], "xyz=.* must be 3 numbers"),
        ([BASE, TIP, joint("j", "base", "tip", more='<mimic joint="k"/>')], "j mimics, 'k'"),
        ([BASE, TIP, joint("j", "base", "tip", more='<mimic joint="j"/>')], "ring of joints"),
        ([BASE, TIP], "no parent, and only one may: base, tip"),
        ([BASE, TIP, joint("j", "base", "tip"), joint("k", "tip", "base")], "loop"),
        ([BASE, BASE], "two links called base"),
        ([], "0 links"),
        ([link("a", collision("<cone/>"))], "link a: <cone> is not supported"),
        ([link("a", collision(""))], "link a: each <collision> needs"),
        ([link("a", ball(-1))], "link a: a radius cannot be negative"),
        ([link("a", ball("0,5"))], 'radius="0,5"'),
        (
            [link("a", collision('<mesh filename="gone.stl"/>'))],
            r"link a: the mesh gone\.stl is missing",
        ),
        ([link("a", collision('<mesh filename="bad.stl"/>'))], r"bad\.stl cannot be read"),
        ([link("a", collision('<mesh filename="r.urdf"/>'))], "has an unsupported format"),
        ([link("a", ball("${size}"))], "is a xacro file"),
        ([BASE, '<xacro:include filename="a"/>'], "is a xacro file"),
        ([BASE, '<x:arm xmlns:x="http://www.ros.org/wiki/xacro"/>'], "is a xacro file"),
        (["<link>"], "not valid XML.*line 3"),
    ],
)
def test_mistakes_in_a_urdf_are_named(tmp_path, parts, cause):
    (tmp_path / "bad.stl").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(ValueError, match=rf"r\.urdf.*{cause}"):
        planning.load_robot(write(tmp_path / "r.urdf", *parts))


def test_a_robot_without_geometry_is_not_let_through_a_scene(tmp_path):
    robot = planning.load_robot(stick(tmp_path / "r.urdf", ""))
    with pytest.raises(ValueError, match="no <collision> geometry"):
        planning.ArmWorld(robot, planning.table_scene())


def test_cubic_link_can_be_covered_at_the_finest_automatic_tolerance():
    """Only its corners have geometry, which keeps the test quick."""
    corners = [planning.Pose(np.full(3, x)).matrix for x in (-0.2, 0.2)]
    parts = [shapes.box((0.001,) * 3).at(corner) for corner in corners]
    assert len(shapes.cover(parts, tolerance=0.4 * 3**0.5 / 150).spheres) == 2
