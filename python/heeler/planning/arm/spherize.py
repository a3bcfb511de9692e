"""Writes a robot's spheres as a URDF, which loads at once and needs no meshes."""

from pathlib import Path
from xml.etree import ElementTree

from heeler.locks import lock_scope
from heeler.planning.arm.packages import Packages
from heeler.planning.arm.robot import Robot, load_robot, robot_files
from heeler.planning.arm.robot_xml import get_attribute, read_robot_xml
from heeler.runs import PathLike, check_unused, new_folder, whole

URDF, SRDF = "robot.urdf", "robot.srdf"


@lock_scope()
def spherize(
    urdf: PathLike,
    out: PathLike,
    srdf: PathLike | None = None,
    *,
    tolerance: float | None = None,
    packages: Packages = None,
) -> Robot:
    """Loads the robot as `load_robot` does, and writes robot.urdf and robot.srdf in a new folder.

    The URDF is the given one, with spheres as its collision geometry. The SRDF is the given one or
    a new one, with all the pairs that the robot skips.
    """
    check_unused(out)
    robot = load_robot(urdf, srdf, tolerance=tolerance, packages=packages)
    urdf, srdf = robot_files(urdf, srdf)
    links = {link.name: link for link in robot.links}
    description = read_robot_xml(urdf)
    for element in description.findall("link"):
        for collision in element.findall("collision"):
            element.remove(collision)
        for *centre, radius in links[get_attribute(element, "name")].spheres.tolist():
            collision = ElementTree.SubElement(element, "collision")
            ElementTree.SubElement(collision, "origin", xyz=" ".join(map(repr, centre)))
            geometry = ElementTree.SubElement(collision, "geometry")
            ElementTree.SubElement(geometry, "sphere", radius=repr(radius))

    semantics = read_robot_xml(srdf) if srdf else ElementTree.Element("robot", name=robot.name)
    for a, b in sorted(map(sorted, robot.skipped - (robot.semantics.skipped or frozenset()))):
        ElementTree.SubElement(semantics, "disable_collisions", link1=a, link2=b, reason="heeler")

    folder = new_folder(out, "spheres")
    for name, root in ((URDF, description), (SRDF, semantics)):
        ElementTree.indent(root)
        with whole(Path(folder, name)) as partial:
            ElementTree.ElementTree(root).write(partial, "utf-8", xml_declaration=True)
    return robot
