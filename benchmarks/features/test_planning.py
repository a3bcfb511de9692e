"""Each function for maps and samplers at a small and a large size."""

import functools

import numpy as np
import pytest
from PIL import Image

from heeler import planning

sized = pytest.mark.parametrize
SEED = 2027
town = functools.cache(lambda side: planning.streets(side, SEED))


def write_map(folder, side, kind):
    blocked = town(side).blocked
    Image.fromarray(np.uint8(254) * ~blocked).save(folder / "town.pgm")
    (folder / "town.yaml").write_text("image: town.pgm\nresolution: 0.05\norigin: [0, 0, 0]\n")
    rows = "".join(row.tobytes().decode() + "\n" for row in np.uint8(np.where(blocked, 64, 46)))
    (folder / "town.map").write_text(f"type octile\nheight {side}\nwidth {side}\nmap\n{rows}")
    return folder / f"town.{kind}"


@sized("side", [64, 4096])
@sized("kind", ["yaml", "map", "pgm"])
def test_load_map(timed, tmp_path, kind, side):
    timed(functools.partial(planning.load_map, write_map(tmp_path, side, kind)))


@sized("count", [10, 100_000])
def test_load_scenarios(timed, tmp_path, count):
    write_map(tmp_path, 256, "map")
    cells = np.random.default_rng(SEED).choice(np.argwhere(~town(256).blocked), (count, 2))
    rows = [f"0\ttown.map\t256\t256\t{a[1]}\t{a[0]}\t{b[1]}\t{b[0]}\t1\n" for a, b in cells]
    (path := tmp_path / "town.map.scen").write_text("".join(["version 1\n", *rows]))
    timed(lambda: planning.load_scenarios(path))


@sized("side", [64, 2048])
@sized("work", ["flytrap", "streets", "distance_field"])
def test_worlds(timed, work, side):
    maker = getattr(planning, work, None)
    timed(functools.partial(maker, side) if maker else town(side).distance_field)


@sized("count", [1, 100_000])
@sized("query", ["clearance", "edges_are_free", "connects"])
def test_queries(timed, query, count):
    ends = np.random.default_rng(SEED).uniform(0, 1024, (2, count, 2))
    timed(lambda: getattr(town(1024), query)(*ends[: 1 + (query != "clearance")]))


@sized("count", [1, 1000])
@sized("family", ["flytrap", "streets", "pendulum", "table", "own map"])
def test_make_problems(timed, family, count):
    timed(lambda: planning.make_problems(town(1024) if " " in family else family, count, SEED))


@sized("count", [1, 100])
@sized("sampler", ["uniform", "pendulum"])
def test_plan_many_swings(timed, sampler, count):
    problems = planning.make_problems("pendulum", count, SEED)
    timed(lambda: planning.plan_many(problems, "rrt", sampler, num_threads=1))


@sized("dims", [2, 24])
def test_function_world(timed, dims):
    world = planning.FunctionWorld([-1] * dims, [1] * dims, lambda s: (s * s).sum(1) > dims / 4)
    timed(lambda: [planning.plan(world, [-0.9] * dims, [0.9] * dims, seed=s) for s in range(10)])


@sized("count", [1, 100])
@sized("work", ["evaluate", "save_comparison", "save_ompl_log"])
def test_evaluations(timed, tmp_path, work, count):
    evaluate = functools.partial(planning.evaluate, "flytrap", count=count, seed=SEED)
    save = functools.partial(getattr(planning, work), tmp_path / "figures.png", evaluate())
    timed(evaluate if work == "evaluate" else save)


@sized("side", [64, 2048])
@sized("work", ["save_plan", "save_acceptance"])
def test_pictures(timed, tmp_path, work, side):
    problems = planning.make_problems(town(side), 50, SEED)
    problem = next(p for p in problems if not p.world.edges_are_free(p.start, p.goal))
    result = planning.plan(*problem[:3], "rrt_connect", keep_trees=True)
    shown = result if work == "save_plan" else planning.load_sampler("streets")
    timed(lambda: getattr(planning, work)(tmp_path / "plan.png", problem, shown))


@sized("side", [64, 512])
def test_train_5_iterations(timed, side):
    timed(lambda: planning.train(town(side), planners=["rrt_connect"], iterations=5))
