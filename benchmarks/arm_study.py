"""The figures of docs/arms.md that need real robots, which come with VAMP's source release.

python -m benchmarks.arm_study robots     kinematics against yourdfpy, spheres, and plans
python -m benchmarks.arm_study clouds     the table scenes as point clouds and as meshes
python -m benchmarks.arm_study pictures FOLDER
"""

import logging
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import trimesh
import yourdfpy

from benchmarks.peers.native_vamp import resources
from heeler import planning
from heeler.reports import print_table

SEED = 2027


def timed(work, *arguments):
    begun = time.perf_counter()
    return work(*arguments), time.perf_counter() - begun


def kinematic_error(robot, urdf):
    world, other = planning.ArmWorld(robot), yourdfpy.URDF.load(str(urdf), load_meshes=False)
    states = np.random.default_rng(SEED).uniform(world.low, world.high, (1000, world.dims))
    errors = []
    for state, poses in zip(
        states, world.forward_kinematics(states, robot.link_names), strict=True
    ):
        other.update_cfg(dict(zip(world.joints, state, strict=True)))
        errors.append(np.abs(poses - [other.get_transform(n) for n in robot.link_names]).max())
    return max(errors)


def plans(robot, scenes):
    """Of the problems whose ends are valid."""
    results = []
    for path, scene in scenes.items():
        world, *ends, _ = planning.load_request(
            str(path).replace("/scene0", "/request0"), robot, scene
        )
        if world.is_valid(ends).all():
            results.append(planning.plan(world, *ends, seed=SEED + len(results), shorten=False))
    times = np.array([result.seconds * 1e6 for result in results])
    solved = f"{sum(result.solved for result in results)}/{len(results)}"
    return f"{solved}: {np.median(times):,.0f}, {times.mean():,.0f}" if results else solved


def robots():
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    rows = []
    for name in ("panda", "ur5", "fetch", "baxter"):
        folder = resources(name)
        urdf, srdf = folder / f"{name}.urdf", folder / f"{name}.srdf"
        covered, seconds = timed(planning.load_robot, urdf, srdf)
        theirs = planning.load_robot(folder / f"{name}_spherized.urdf", srdf)
        paths = sorted(folder.glob("problems/*/scene00[6-9][02468].yaml"))
        scenes = {path: planning.load_scene(path) for path in paths}
        spheres, excess = (
            sum(len(k.spheres) for k in covered.links),
            max(k.excess for k in covered.links),
        )
        cover = f"{spheres}, {excess * 1000:.0f} mm, {seconds:.1f} s"
        error = f"{kinematic_error(covered, urdf):.1e}"
        rows.append(
            [f"{name} ({len(paths)})", error, cover, plans(theirs, scenes), plans(covered, scenes)]
        )
    print_table(
        ["", "Kinematics", "Our spheres", "VAMP's: median, mean us", "Ours: the same"], rows
    )


def surface_of(world):
    parts = [s.at(thing.pose) for thing in world.scene.objects.values() for s in thing.shapes]
    balls = [
        trimesh.creation.icosphere(3, s.radius).triangles + s.pose[:3, 3] for s in parts if s.radius
    ]
    corners = np.concatenate([s.triangles() for s in parts if not s.radius] + balls)
    return trimesh.Trimesh(
        corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3), process=False
    )


def seen(world, points, state):
    """All that it takes from an array to a world that is ready."""
    made = planning.ArmWorld(world.robot)
    made.scene.add_cloud("seen", made.without_robot(points, state), radius=0.0025)
    return made, made.core


def meshed(world, mesh):
    made = planning.ArmWorld(world.robot)
    made.scene.add_mesh("all", (mesh.vertices, mesh.faces), solid=False)
    return made, made.core


def clouds():
    rows, problems = [], planning.make_problems("table", 400, SEED)
    for size in (10_000, 100_000, 1_000_000, None):
        figures = []
        for index, (world, start, goal, _) in enumerate(problems[:: 20 if size == 10**6 else 4]):
            mesh = surface_of(world)
            if size:
                points = trimesh.sample.sample_surface(mesh, size, seed=SEED + index)[0]
                (made, _), ready = timed(seen, world, np.float32(points), start)
            else:
                (made, _), ready = timed(meshed, world, mesh)
            if made.is_valid([start, goal]).all():
                result, seconds = timed(planning.plan, made, start, goal)
                figures.append([result.solved, ready * 1000, seconds * 1000])
        solved, ready, seconds = np.transpose(figures)
        cells = [np.median(ready), ready.max(), np.median(seconds), np.quantile(seconds, 0.95)]
        label = f"{size:,} points" if size else "triangles"
        rows.append(
            [label, f"{solved.sum():.0f}/{len(solved)}", *(f"{each:.1f}" for each in cells)]
        )
    print_table(["", "Solved", "Ready, ms", "At most", "Shortened plan, ms", "p95"], rows)


def pictures(folder):
    problem = planning.make_problems("table", 1, SEED)[0]
    planning.save_plan(Path(folder, "arm.png"), problem, planning.plan(*problem[:3]))
    planning.save_acceptance(Path(folder, "table.png"), problem, "table", "rrt_connect")


if __name__ == "__main__":
    {"robots": robots, "clouds": clouds, "pictures": pictures}[sys.argv[1]](*sys.argv[2:])
