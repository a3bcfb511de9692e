"""heeler beside VAMP 0.6.4, on the Panda's MotionBenchMaker problems and one thread.

    python benchmarks/peers/race_vamp.py [--json]

Both get the same spheres, joint limits and obstacles, and take turns on each problem. VAMP is timed
by its own clock. The like-for-like ratio is "whole_call", which times heeler's whole Python call,
with HEELER_ISA=avx2: heeler's own clock starts after its allocations and its checks of the start
and the goal. heeler was tuned on the problems with odd numbers, and the figures are for the even
ones. Each round has new seeds, and a figure is the median over the rounds.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import yaml

sys.path.insert(0, str(Path(__file__).parents[2]))

from benchmarks.peers import native_vamp
from heeler import _core, planning
from heeler.reports import print_table
from tests.reference import arm as reference

PER_RADIAN = 32  # states that VAMP checks
STATISTICS = {"median": np.median, "mean": np.mean, "p95": lambda times: np.quantile(times, 0.95)}


class Entry(NamedTuple):
    scene: str
    held_out: bool
    ours: planning.Problem
    theirs: native_vamp.Problem
    obstacles: list


def obstacles_in(path):
    """As VAMP's own benchmark has them: a cylinder is a capsule, or in the box scene a box."""
    objects = yaml.load(path.read_text(), yaml.CSafeLoader)["world"]["collision_objects"]
    found = {}
    for each in objects:
        (primitive,), (place,) = each["primitives"], each["primitive_poses"]
        kind, size = primitive["type"], primitive["dimensions"]
        if kind == "cylinder":
            boxed = path.parent.name == "box_panda"
            kind, size = ("box", [2 * size[1]] * 2 + size[:1]) if boxed else ("capsule", size[::-1])
        pose = reference.pose(place["position"], place["orientation"])
        if "pose" in each:
            pose = reference.pose(each["pose"]["position"], each["pose"]["orientation"]) @ pose
        found[each["id"]] = kind, pose, size
    return found


def load_robot_with_hard_limits(urdf, srdf):
    """VAMP ignores the URDF's soft limits, and some of the problems start or end outside them."""
    limits = {
        joint.get("name"): {
            "min_position": float(joint.find("limit").get("lower")),
            "max_position": float(joint.find("limit").get("upper")),
        }
        for joint in ElementTree.parse(urdf).findall("joint[@type='revolute']")
    }
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "joint_limits.yaml")
        path.write_text(yaml.safe_dump({"joint_limits": limits}))
        return planning.load_robot(urdf, srdf, joint_limits=path)


def load_entries(robot, folder):
    library, entries = native_vamp.build(), []
    for path in sorted(folder.glob("problems/*/scene*.yaml")):
        obstacles, scene = obstacles_in(path), planning.Scene()
        for name, (kind, pose, size) in obstacles.items():
            scene.add_box(name, size, pose) if kind == "box" else scene.add_capsule(
                name, *size, pose
            )
        ours = planning.load_request(
            path.with_name(path.name.replace("scene", "request")), robot, scene
        )
        theirs = native_vamp.Problem(library, obstacles.values(), ours.start, ours.goal)
        if theirs.valid:
            name, even = path.parent.name.removesuffix("_panda"), int(path.stem[-4:]) % 2 == 0
            entries.append(Entry(name, even, ours, theirs, list(obstacles.values())))
    return entries


def play(entries, seed):
    """A round's figures by name, each with a value for each problem, and our results."""
    theirs, calls, results = [], {False: [], True: []}, {False: [], True: []}
    # A planner that ran a problem twice in a row would find its branches predicted.
    for shorten in (False, True):
        for index, entry in enumerate(entries):
            theirs.append(entry.theirs.solve())
            begun = time.perf_counter()
            result = planning.plan(*entry.ours[:3], seed=seed + index, shorten=shorten)
            calls[shorten].append(time.perf_counter() - begun)
            results[shorten].append(result)
    first, second = np.split(np.array(theirs), 2)
    figures = {"vamp": first[:, 0], "vamp_shortened": second[:, 0] + second[:, 1]}
    figures |= {"vamp_length": first[:, 2], "vamp_shortened_length": first[:, 3]}
    figures["vamp_iterations"] = first[:, 4]
    for shorten, name in ((False, "heeler"), (True, "heeler_shortened")):
        figures[name] = [result.seconds for result in results[shorten]]
        figures[f"{name}_call"] = calls[shorten]
        figures[f"{name}_length"] = [result.length for result in results[shorten]]
    return {name: np.array(values) for name, values in figures.items()}, results


def summary(rounds, chosen):
    def over_rounds(figure):
        return float(
            np.median([figure({k: v[chosen] for k, v in each.items()}) for each in rounds])
        )

    def ratio(statistic, theirs, ours):
        return over_rounds(lambda each: statistic(each[theirs]) / statistic(each[ours]))

    found = {name: ratio(statistic, "vamp", "heeler") for name, statistic in STATISTICS.items()}
    found["with_shortening"] = ratio(np.mean, "vamp_shortened", "heeler_shortened")
    found["whole_call"] = {
        name: ratio(each, "vamp", "heeler_call") for name, each in STATISTICS.items()
    }
    found["whole_call"]["with_shortening"] = ratio(
        np.mean, "vamp_shortened", "heeler_shortened_call"
    )
    for key in rounds[0]:
        found[key] = {
            name: over_rounds(lambda each, s=s, k=key: s(each[k])) for name, s in STATISTICS.items()
        }
    return found


def count_free(entries, results, folder):
    """Problems whose paths join their ends, and that the reference finds free, shortened or not."""
    skipped = ElementTree.parse(folder / "panda.srdf").findall("disable_collisions")
    pairs = [(each.get("link1"), each.get("link2")) for each in skipped]
    arm = reference.Arm(folder / "panda_spherized.urdf", entries[0].ours.world.joints, pairs)

    def is_free(entry, result):
        if not result.solved or (result.path[[0, -1]] != entry.ours[1:3]).any():
            return False
        return (
            arm.clearance(reference.states_along(result.path, PER_RADIAN), entry.obstacles).min()
            > 0
        )

    each = zip(entries, *results.values(), strict=True)
    return sum(bool(is_free(entry, a) and is_free(entry, b)) for entry, a, b in each)


def report(figures):
    print("Solved {solved} of {problems}. The reference finds {free} free.".format(**figures))
    rows = [
        [
            label,
            *(f"{figures[key][name] * scale:,.{2 if scale == 1 else 1}f}" for name in STATISTICS),
        ]
        for label, key, scale in (
            ("VAMP, us", "vamp", 1e6),
            ("heeler, us", "heeler", 1e6),
            ("heeler's Python call, us", "heeler_call", 1e6),
            ("VAMP with shortening, us", "vamp_shortened", 1e6),
            ("heeler with shortening, us", "heeler_shortened", 1e6),
            ("heeler's Python call with it, us", "heeler_shortened_call", 1e6),
            ("VAMP's length", "vamp_length", 1),
            ("heeler's length", "heeler_length", 1),
            ("VAMP's shortened length", "vamp_shortened_length", 1),
            ("heeler's shortened length", "heeler_shortened_length", 1),
            ("VAMP's iterations", "vamp_iterations", 1),
        )
    ]
    print_table(["", *STATISTICS], rows)
    names = [*STATISTICS, "with_shortening"]
    parts = {"All": figures, "All, the Python call": figures["whole_call"], **figures["scenes"]}
    print_table(
        ["VAMP / heeler", *names], [[k, *(f"{v[n]:.2f}" for n in names)] for k, v in parts.items()]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--tuning", action="store_true", help="report the half that was tuned on")
    options = parser.parse_args()

    folder = native_vamp.resources("panda")
    robot = load_robot_with_hard_limits(folder / "panda_spherized.urdf", folder / "panda.srdf")
    entries = load_entries(robot, folder)
    played = [play(entries, options.seed + 10_000 * turn) for turn in range(options.rounds)]
    rounds = [figures for figures, _ in played]
    solved = np.all(
        [np.isfinite(each["heeler_length"] + each["heeler_shortened_length"]) for each in rounds], 0
    )

    chosen = np.array([entry.held_out != options.tuning for entry in entries])
    scenes = np.array([entry.scene for entry in entries])
    figures = {"problems": len(entries), "solved": int(solved.sum()), "timed": int(chosen.sum())}
    figures |= {"free": count_free(entries, played[0][1], folder), "isa": _core.current_isa()}
    figures |= summary(rounds, chosen)
    figures["scenes"] = {
        name: summary(rounds, chosen & (scenes == name)) for name in sorted(set(scenes.tolist()))
    }
    print(json.dumps(figures)) if options.json else report(figures)


if __name__ == "__main__":
    main()
