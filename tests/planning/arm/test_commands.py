from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
import yaml

from heeler import planning
from tests.planning.arm import robots
from tests.planning.arm.test_moveit import CAN, JOINTS, REQUEST, scene_with


@pytest.fixture
def files(heeler):
    Path("set").mkdir()
    for number in (1, 2):
        Path(f"set/scene{number}.yaml").write_text(yaml.safe_dump(scene_with(CAN)))
        Path(f"set/request{number}.yaml").write_text(yaml.safe_dump(REQUEST))


def test_solve_writes_a_trajectory_and_a_video(heeler, files):
    line = "plan solve --robot heron --scene set/scene1.yaml --request set/request1.yaml"
    figures = heeler(f"{line} --video --speed 0.9 --out p --json")
    table = pd.read_csv("p/trajectory.csv")
    assert list(table) == ["time", *JOINTS] == ["time", *pd.read_csv("p/path.csv")]
    assert np.allclose(table.iloc[[0, -1], 1:], [figures["path"][0], figures["path"][-1]])
    assert (table["turn"].diff().abs() / table["time"].diff()).max() == pytest.approx(1.8, abs=0.05)
    with av.open("p/plan.mp4") as video:
        assert video.streams.video[0].frames / 30 == pytest.approx(figures["duration"], abs=0.5)
    assert Path("p/plan.png").exists()


def test_solve_takes_a_named_state_and_a_pose(heeler):
    figures = heeler(
        "plan solve --robot heron --start-state home --goal-pose 0.4 -0.2 0.3 0 1 0 0 --json"
    )
    hand = planning.ArmWorld(planning.load_robot()).forward_kinematics(figures["path"][-1])
    assert hand[:3, 3] == pytest.approx([0.4, -0.2, 0.3], abs=1e-4)


def test_a_request_finds_its_scene_and_a_contact_can_be_allowed(heeler, files):
    slab = {"id": "slab", "primitives": [{"type": "box", "dimensions": [1, 1, 0.05]}], "pose": {}}
    Path("set/scene1.yaml").write_text(yaml.safe_dump(scene_with(slab)))
    line = "plan solve --robot heron --request set/request1.yaml"
    assert "base touches slab. That link does not move" in heeler(line, status=2)
    assert heeler(f"{line} --allow base:slab --json")["solved"]
    line = "plan eval --robot heron --scene set/scene1.yaml --problems 1"
    assert "base touches slab in every state" in heeler(line, status=2)


def test_no_path_is_still_drawn(heeler):
    with pytest.raises(SystemExit, match="1"):
        heeler("plan solve --family table --max-samples 1 --out p")
    assert [path.name for path in Path("p").iterdir()] == ["plan.png"]


def test_eval_takes_a_family_requests_or_a_scene(heeler, files):
    results = heeler("plan eval --family table --problems 8 --out e --json")["results"]
    assert [(each["planner"], each["sampler"], each["solved"]) for each in results] == [
        (planner, sampler, 8)
        for planner in ("rrt_connect", "est")
        for sampler in ("uniform", "table")
    ]
    assert Path("e/acceptance-rrt_connect.png").exists()
    assert heeler("plan eval --robot heron --request set --json")["results"][0]["solved"] == 2
    line = "plan eval --robot heron --scene set/scene1.yaml --problems 5 --json"
    assert heeler(line)["results"][0]["solved"] == 5


def test_spherize_writes_a_robot_that_loads_the_same(heeler):
    urdf = robots.stick(Path("r.urdf"), robots.collision('<box size="0.5 0.1 0.1"/>', (0.25, 0, 0)))
    figures = heeler("plan spherize r.urdf --tolerance 0.02 --out s --json")
    first, second = (
        planning.load_robot(urdf, tolerance=0.02),
        planning.load_robot(figures["urdf"], figures["srdf"]),
    )
    assert np.array_equal(first.links[1].spheres, second.links[1].spheres)
    assert figures["links"] == {
        "tip": {"spheres": len(first.links[1].spheres), "excess": figures["excess"]}
    }
    assert 0.01 < figures["excess"] <= 0.02
    assert "Without collision geometry: hand" in heeler("plan spherize heron --out h")
    assert (
        planning.load_robot("h/robot.urdf", "h/robot.srdf").skipped == planning.load_robot().skipped
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve --scene set/scene1.yaml", "--scene needs --robot"),
        ("solve --robot heron", "needs a --request"),
        ("solve --robot heron --family table", "--family does not go with"),
        ("solve --robot heron --start-state home --goal-pose 1 2", "3 or 7 numbers"),
        ("solve --robot heron --start-state home --goal 1 2", "7 numbers"),
        ("solve --robot gone.urdf", "gone.urdf"),
        ("solve --video", "--video is for an arm"),
        ("solve --family table --sampler flytrap", "does not fit an arm world"),
        ("eval --robot heron --request .. --scene x", "leave out --scene"),
        ("spherize", "name the robot"),
        ("spherize set/scene1.yaml", "not valid XML"),
    ],
)
def test_mistakes_leave_nothing_behind(heeler, files, line, cause):
    assert cause in heeler(f"plan {line}", status=2)
    assert not list(Path().glob("runs/*"))
