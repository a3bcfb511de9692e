"""The options that give the `plan` commands an arm, and `heeler plan spherize`."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from heeler import planning
from heeler.command import JsonOption
from heeler.planning.arm.problems import find_scene_file
from heeler.planning.arm.robot import SHIPPED
from heeler.planning.arm.spherize import SRDF, URDF
from heeler.planning.arm.world import ArmWorld
from heeler.planning.worlds import Problem, World
from heeler.reports import print_table
from heeler.runs import new_folder
from heeler.settings import Settings


class RobotOptions(Settings):
    """An arm"""

    robot: str | None = None
    """A URDF, or heron, which is shipped."""
    srdf: Path | None = None
    """Its groups, named states and the pairs of links to skip, which are otherwise worked out."""
    tolerance: float | None = Field(default=None, gt=0)
    """How far a covering sphere may stand out, in metres. By default 0.012, but within a
    tenth and a fortieth of the link's diagonal."""
    packages: dict[str, Path] = Field(default_factory=dict)
    """The folders of package:// names that are not found, as {name: folder}."""


class ArmSource(RobotOptions):
    """An arm"""

    joint_limits: Path | None = None
    """MoveIt's joint_limits.yaml, whose limits override those of the URDF."""
    scene: Path | None = None
    """A MoveIt scene, as YAML. For a requestN.yaml, by default the sceneN.yaml beside it."""
    request: Path | None = None
    """A MoveIt request, or a folder of requestN.yaml with sceneN.yaml."""
    group: str | None = None
    """The SRDF's group that moves. By default the request's, or all joints."""
    held: dict[str, float] | None = None
    """Values for the other joints, as {name: value}."""
    hand: str | None = None
    """The link that a goal's pose is for. By default the group's end effector."""
    allow: list[str] = Field(default_factory=list)
    """Links or objects that may touch, as base:table."""
    padding: float = Field(default=0, ge=0)
    """The distance to keep from every object, in metres."""

    def load(self) -> ArmWorld | list[Problem]:
        if self.robot is None:
            first = min(self.model_fields_set)
            raise ValueError(f"--{first.replace('_', '-')} needs --robot: a URDF, or {SHIPPED}")
        files: dict[str, Any] = {"packages": self.packages}
        robot = planning.load_robot(
            self.robot, self.srdf, joint_limits=self.joint_limits, tolerance=self.tolerance, **files
        )
        world = self.model_dump(include={"group", "held", "hand", "padding"})
        path = self.scene
        if self.request is not None and self.request.is_dir():
            if path is not None:
                raise ValueError("a folder of requests has its own scenes, so leave out --scene")
            loaded = planning.load_requests(self.request, robot, **files, **world)
        else:
            if path is None and self.request:
                path = find_scene_file(self.request)
            scene = None if path is None else planning.load_scene(path, **files)
            if self.request is None:
                return self._allowing(ArmWorld(robot, scene, **world))
            loaded = [planning.load_request(self.request, robot, scene, **files, **world)]
        return [problem._replace(world=self._allowing(problem.world)) for problem in loaded]

    def _allowing(self, world: World) -> ArmWorld:
        assert isinstance(world, ArmWorld)
        for pair in self.allow:
            world.scene.allow(*pair.split(":", 1))
        return world


class SpherizeOptions(RobotOptions):
    positional: ClassVar[dict[str, str]] = {"robot": "FILE.urdf"}

    out: Path | None = None
    """The folder for robot.urdf and robot.srdf. By default a new one under runs/."""


def spherize(options: SpherizeOptions, output: JsonOption) -> None:
    """Covers a robot's collision meshes and primitives with spheres that contain them."""
    if options.robot is None:
        raise ValueError("name the robot: heeler plan spherize FILE.urdf")
    folder = new_folder(options.out, "spheres")
    how = options.model_dump(include={"tolerance", "packages"})
    robot = planning.spherize(options.robot, folder, options.srdf, **how)
    links = {
        link.name: (len(link.spheres), link.excess) for link in robot.links if len(link.spheres)
    }
    total = (
        sum(count for count, _ in links.values()),
        max((e for _, e in links.values()), default=0),
    )
    bare = [name for name in robot.link_names if name not in links]
    figures = {
        "spheres": total[0],
        "excess": total[1],
        "links": {name: {"spheres": n, "excess": e} for name, (n, e) in links.items()},
        "without_geometry": bare,
        "urdf": str(folder / URDF),
        "srdf": str(folder / SRDF),
    }

    def show() -> None:
        rows = [*links.items(), ("All", total)]
        cells = ([name, f"{n:,}", f"{1000 * e:.1f}"] for name, (n, e) in rows)
        print_table(["Link", "Spheres", "Excess, mm"], cells)
        if bare:
            print(f"Without collision geometry: {', '.join(bare)}")

    output.report(figures, show, folder)
