"""URDFs and scenes for the tests."""

import numpy as np

from heeler import planning
from tests.reference import arm as reference


def words(values):
    return " ".join(map(repr, np.asarray(values, float).tolist()))


def ball(radius, xyz=(0, 0, 0)):
    return collision(f'<sphere radius="{radius}"/>', xyz)


def collision(shape, xyz=(0, 0, 0), rpy=(0, 0, 0)):
    origin = f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/>'
    return f"<collision>{origin}<geometry>{shape}</geometry></collision>"


def link(name, *parts):
    return f'<link name="{name}">{"".join(parts)}</link>'


def joint(
    name, parent, child, kind="revolute", xyz=(0, 0, 0), rpy=(0, 0, 0), axis=(0, 0, 1), more=None
):
    more = '<limit lower="-3" upper="3" velocity="2" effort="1"/>' if more is None else more
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>{more}</joint>'
    )


def write(path, *parts):
    path.write_text(f'<robot name="test">\n{chr(10).join(parts)}\n</robot>')
    return path


def stick(path, tip=None, kind="revolute"):
    """One joint about z, and a small sphere a metre along x."""
    tip = ball(0.002, (1, 0, 0)) if tip is None else tip
    return write(path, link("base"), link("tip", tip), joint("swing", "base", "tip", kind))


def random_urdf(path, seed):
    """A tree with each kind of joint. Half of them have right angles, as real robots do."""
    rng = np.random.default_rng(seed)
    parts, free, square = [link("l0", ball(0.04))], [], seed % 2
    for i in range(1, rng.integers(4, 12)):
        count = rng.choice([0, 1, 3, 9, 40], p=[0.1, 0.3, 0.3, 0.2, 0.1])
        balls = [ball(rng.uniform(0.002, 0.04), rng.normal(0, 0.04, 3)) for _ in range(count)]
        kind = rng.choice(
            ["revolute", "continuous", "prismatic", "fixed"], p=[0.5, 0.2, 0.15, 0.15]
        )
        kind = "revolute" if i == 1 else kind
        reach = 0.3 if kind == "prismatic" else 3
        low, high = rng.uniform(-reach, 0), rng.uniform(0.1, reach)
        more = f'<limit lower="{low}" upper="{high}" velocity="{rng.uniform(0.5, 3)}" effort="1"/>'
        if kind != "fixed" and free and rng.random() < 0.2:
            gear = rng.uniform(-1, 1) * reach / 3
            more += f'<mimic joint="{rng.choice(free)}" multiplier="{gear}" offset="0.1"/>'
        elif kind != "fixed":
            free.append(f"j{i}")
        parent = i - 1 if rng.random() < 0.75 else rng.integers(i)
        rpy = rng.integers(-2, 3, 3) * np.pi / 2 if square else rng.uniform(-3, 3, 3)
        axis = np.eye(3)[rng.integers(3)] * rng.choice([-1, 1]) if square else rng.normal(size=3)
        origin = rng.normal(0, 0.13, 3), rpy, axis / np.linalg.norm(axis)
        parts += [link(f"l{i}", *balls), joint(f"j{i}", f"l{parent}", f"l{i}", kind, *origin, more)]
    return write(path, *rng.permutation(parts))


def random_scene(seed, count=10):
    """With the reference's obstacles. They keep clear of the base."""
    rng, scene, obstacles = np.random.default_rng(seed), planning.Scene(), []
    for i in range(count):
        place = rng.normal(size=3)
        pose = reference.pose(
            place / np.linalg.norm(place) * rng.uniform(0.35, 0.7), rng.normal(size=4)
        )
        sizes = rng.uniform(0.001, 0.15, 3)
        kind = ("box", "sphere", "cylinder", "capsule", "points", "triangles")[i % 6]
        if kind == "points":
            size = rng.normal(0, 0.05, (60, 3)), 0.004
            scene.add_cloud(f"o{i}", size[0], pose, radius=size[1])
        elif kind == "triangles":
            size = rng.normal(0, 0.06, (9, 3, 3))
            size[0, 2], size[1, 1:] = size[0, :2].mean(axis=0), size[1, 0]  # a line and a point
            scene.add_mesh(f"o{i}", (size.reshape(-1, 3), np.arange(27).reshape(9, 3)), pose)
        else:
            size = {"box": sizes, "sphere": sizes[0]}.get(kind, sizes[:2])
            getattr(scene, f"add_{kind}")(
                f"o{i}", *([size] if kind in ("box", "sphere") else size), pose
            )
        obstacles.append((kind, pose, size))
    return scene, obstacles


def model_of(world, urdf):
    """The reference, which skips what heeler skips, and pairs that never move apart."""
    robot, clump = world.robot, {}
    for each in robot.links:
        fixed = each.parent >= 0 and each.joint.kind == "fixed"
        clump[each.name] = clump[robot.link_names[each.parent]] if fixed else each.name
    rigid = [(a, b) for a in clump for b in clump if clump[a] == clump[b]]
    return reference.Arm(urdf, world.joints, [*robot.skipped, *rigid])


def random_world(folder, seed, count=10):
    """The world, the reference's clearance of states in it, and the reference."""
    urdf = random_urdf(folder / f"{seed}.urdf", seed)
    scene, obstacles = random_scene(seed, count)
    world = planning.ArmWorld(planning.load_robot(urdf), scene)
    model = model_of(world, urdf)
    return world, lambda states: model.clearance(states, obstacles), model


def states_in(world, count, seed=0):
    low, high = np.nan_to_num([world.low, world.high], neginf=-20, posinf=20)
    return np.random.default_rng(seed).uniform(low, high, (count, world.dims))


def make_limit(low, high, velocity=1, more=""):
    return f'<limit lower="{low}" upper="{high}" velocity="{velocity}" effort="1" {more}/>'


def make_slider(more=None, tip=None):
    """Returns URDF elements: a sphere of radius 0.1 slides along x, from one on the base."""
    slide = joint("x", "base", "tip", "prismatic", axis=(1, 0, 0), more=more or make_limit(-2, 2))
    return [link("base", ball(0.1)), link("tip", tip or ball(0.1)), slide]


def make_chain(prefix, parent, joint_count):
    """Returns URDF elements: links `<prefix>1` and up, on joints `<prefix>_j1` and up."""
    elements = []
    for index in range(1, joint_count + 1):
        name, axis = f"{prefix}{index}", np.eye(3)[1 + index % 2]
        elements += [
            link(name),
            joint(f"{prefix}_j{index}", parent, name, xyz=(0, 0, 0.2), axis=axis),
        ]
        parent = name
    return elements


def make_fixed_link(name, parent, xyz=(0, 0, 0.1)):
    return [link(name), joint(f"{name}_mount", parent, name, "fixed", xyz)]
