import json

import matplotlib.image
import numpy as np
import pytest
from PIL import Image

from heeler import planning
from heeler.cli import main
from tests.reference import pendulum

CELLS = planning.flytrap(17, 15).blocked


@pytest.fixture(autouse=True)
def files(tmp_path):
    Image.fromarray(~CELLS).save(tmp_path / "m.png")
    (tmp_path / "m.yaml").write_text("image: m.png\nresolution: 0.1\norigin: [-2, -2, 0]")
    rows = "".join(f"0 m.map 17 17 {3 + i} 3 0 {i} 30\n" for i in range(10))
    (tmp_path / "m.scen").write_text(rows)
    (tmp_path / "m.map").write_text(
        "\n".join("".join(".@"[c] for c in row) for row in CELLS.tolist())
    )


def is_picture(path):
    return matplotlib.image.imread(path).std() > 0.05


@pytest.mark.parametrize("start", ["-1.55 -1.55", "[-1.55,-1.55]", "-1.55,-1.55"])
def test_solve_writes_the_path_that_the_function_finds(heeler, tmp_path, start):
    line = f"plan solve --map m.yaml --radius 0.02 --start {start} --goal -1.95 -1.95 --planner est"
    figures = heeler(f"{line} --seed 4 --json")
    result = planning.plan(
        planning.load_map("m.yaml", 0.02), (-1.55,) * 2, (-1.95,) * 2, "est", seed=4
    )
    assert (figures["length"], figures["cost"]) == (result.length, result.cost)
    written = np.loadtxt(tmp_path / figures["out"] / "path.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(written, result.path)
    assert is_picture(tmp_path / figures["out"] / "plan.png")


def test_solve_takes_a_scenario_or_several_goals(heeler):
    assert heeler("plan solve --scenarios m.scen --problem 2 --json")["path"][-1] == [0.5, 2.5]
    line = "plan solve --map m.map --start 3.5,3.5 --goal 0.5,0.5 3.5,12.5 --json"
    assert heeler(line)["goal_index"] == 1


def test_a_pendulums_csv_replays(heeler, tmp_path):
    assert "Saved in p" in heeler("plan solve --family pendulum --sampler pendulum --out p")
    rows = np.loadtxt(tmp_path / "p/path.csv", delimiter=",", skiprows=1)
    states, _ = pendulum.replay(planning.PendulumWorld().model, (0, 0), *rows[:, 2:].T)
    np.testing.assert_allclose(states[:-1], rows[:, :2], atol=1e-3)


def test_no_path_has_its_own_exit_status(heeler, tmp_path, capsys):
    line = "plan solve --map m.png --radius 0.5 --start 5,4 --goal 5,13 --out p --json"
    with pytest.raises(SystemExit, match="1"):
        main(line.split())
    assert "unreachable" in json.loads(capsys.readouterr().out)["reason"]
    assert [file.name for file in (tmp_path / "p").iterdir()] == ["plan.png"]


def test_eval_needs_no_option_and_then_writes_nothing(heeler, tmp_path):
    before = set(tmp_path.iterdir())
    table = heeler("plan eval --problems 3")
    words = ("grid_search", "rrt_star flytrap", "est ball_tree", "Of 3 problems", "100% (43-100)")
    assert all(word in table for word in words)
    table = heeler("plan eval --scenarios m.scen --planners grid_search")
    assert "Of 10 problems" in table
    assert "100% (72-100)" in table
    assert set(tmp_path.iterdir()) == before


def test_a_sampler_is_trained_on_scenarios_and_then_compared(heeler, tmp_path):
    trained = heeler(
        "plan train --scenarios m.scen --planners est --iterations 3 --out $x^$ --json"
    )
    assert [each["problems"] for each in trained["results"]] == [2, 2]
    line = "plan eval --map m.map --problems 6 --samplers ball_tree:1,$x^$ --seed 3 --out e --json"
    figures = heeler(line)["results"]
    assert [each["planner"] for each in figures if each["sampler"] == "$x^$"] == ["est"]
    direct = planning.evaluate(planning.load_map("m.map"), "rrt", "ball_tree:1", count=6, seed=3)
    assert direct[0].summary()["mean_cost"] == figures[2]["mean_cost"]
    assert len((tmp_path / "e/plans.csv").read_text().splitlines()) == 1 + 6 * len(figures)
    assert (tmp_path / "e/ompl.log").exists()
    assert all(is_picture(tmp_path / f"e/{name}.png") for name in ("comparison", "acceptance-est"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve --map m.map", "needs --start"),
        ("solve --map gone.map", "gone.map"),
        ("solve --map m.map --start 1.5 1.5 --goal 5 5", "unknown cell: row 1, column 1"),
        ("solve --map m.map --start 5 nan --goal 5 5", "start[1]"),
        ("solve --scenarios m.scen --problem 10", "below 10"),
        ("solve --sampler flytrap", "grid_search draws no samples"),
        ("solve --start 2 2 --goal 9 9", "need a --map"),
        ("solve --out m.map", "already exists"),
        ("eval --family street", "did you mean 'streets'"),
        ("eval --family streets --map m.map", "either"),
        ("eval --radius 2", "needs --map"),
        ("eval --family pendulum --planners rrt_star", "does not fit"),
        ("train --hidden 999", "hidden"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(heeler, tmp_path, line, message):
    before = set(tmp_path.iterdir())
    (error,) = heeler(f"plan {line}", status=2).splitlines()
    assert message in error
    assert set(tmp_path.iterdir()) == before
