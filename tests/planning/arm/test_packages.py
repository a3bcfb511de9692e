"""`find_mesh` resolves a reference to the file that ROS would read."""

import os

import pytest

from heeler.planning.arm import packages
from heeler.planning.arm.packages import find_mesh

MESH = "meshes/link.stl"
URI = f"package://tool/{MESH}"


@pytest.fixture(autouse=True)
def clear_ros_environment(monkeypatch):
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)


def write_file(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_package(directory, name=None):
    """Returns the path of the package's mesh. Without `name`, it has no manifest."""
    if name:
        manifest = f"<package><!-- <name>old</name> --><name> {name} </name></package>"
        write_file(directory / "package.xml", manifest)
    return write_file(directory / MESH)


def write_description(directory, *package_names):
    meshes = "".join(f'<mesh filename="package://{name}/{MESH}"/>' for name in package_names)
    return write_file(directory / "urdf/r.urdf", f"<robot>{meshes}</robot>")


def set_search_path(monkeypatch, variable, *directories):
    monkeypatch.setenv(variable, os.pathsep.join(map(str, directories)))


@pytest.mark.parametrize("uses_environment", [False, True])
def test_manifest_names_the_package_at_any_depth(tmp_path, monkeypatch, uses_environment):
    write_package(tmp_path / "src/robots/arm", "arm")
    write_package(tmp_path / "src/robots/tool", "other")
    expected = write_package(tmp_path / "src/vendor/src/repository/gripper-2", "tool")
    if uses_environment:
        set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "absent", tmp_path)
    assert find_mesh(URI, write_description(tmp_path / "src/robots/arm"), None) == expected


def test_sources_take_precedence_in_order(tmp_path, monkeypatch):
    names = ("argument", "overlay/deep/tool", "underlay/tool", "prefix/share/tool", "checkout")
    argument, overlay, underlay, installed, own = (
        write_package(tmp_path / name, "tool") for name in names
    )
    write_package(tmp_path / "stale/share/tool")
    write_file(tmp_path / "prefix/share/ament_index/resource_index/packages/tool")
    description = write_description(tmp_path / "checkout")
    assert find_mesh(URI, description, None) == own
    set_search_path(monkeypatch, "AMENT_PREFIX_PATH", tmp_path / "stale", tmp_path / "prefix")
    assert find_mesh(URI, description, None) == installed
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "underlay/tool")
    assert find_mesh(URI, description, None) == underlay
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "overlay", tmp_path / "underlay")
    assert find_mesh(URI, description, None) == overlay
    assert find_mesh(URI, description, {"tool": str(tmp_path / "argument")}) == argument

    overlay.unlink()
    with pytest.raises(ValueError, match=r"is missing: package tool is at .*overlay"):
        find_mesh(URI, description, None)


@pytest.mark.parametrize(
    "marker",
    ["CATKIN_IGNORE", "COLCON_IGNORE", "tool/AMENT_IGNORE", "rospack_nosubdirs", "package.xml"],
)
def test_crawl_skips_marked_and_hidden_directories(tmp_path, monkeypatch, marker):
    write_package(tmp_path / "ws/a/tool", "tool")
    write_file(tmp_path / "ws/a" / marker)
    write_package(tmp_path / "ws/.cache/tool", "tool")
    expected = write_package(tmp_path / "ws/b/tool", "tool")
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "ws")
    assert find_mesh(URI, write_description(tmp_path / "arm"), None) == expected


def test_duplicate_package_is_an_error_unless_one_contains_the_description(tmp_path, monkeypatch):
    write_package(tmp_path / "a", "tool")
    second = write_package(tmp_path / "b", "tool")
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path)
    with pytest.raises(ValueError, match=r"package tool is both at .*a and at .*b"):
        find_mesh(URI, write_description(tmp_path / "arm"), None)
    assert find_mesh(URI, write_description(tmp_path / "b"), None) == second


def test_crawl_follows_symbolic_links_once(tmp_path, monkeypatch):
    expected = write_package(tmp_path / "checkout", "tool")
    (tmp_path / "ws").mkdir()
    for name, target in {"a": "../checkout", "b": "../checkout", "up": ".", "self": "self"}.items():
        (tmp_path / "ws" / name).symlink_to(target)
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "ws")
    assert find_mesh(URI, write_description(tmp_path / "arm"), None).samefile(expected)


def test_crawl_is_bounded_and_runs_once_for_each_load(tmp_path, monkeypatch):
    expected = write_package(tmp_path / "ws/a/b/c", "tool")
    set_search_path(monkeypatch, "ROS_PACKAGE_PATH", tmp_path / "ws")
    scanned, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned.append(path) or scandir(path))
    description = write_description(tmp_path / "arm")
    assert {find_mesh(URI, description, None) for _ in range(5)} == {expected}
    assert len(scanned) == 4

    monkeypatch.setattr(packages, "MAX_CRAWLED_DIRECTORIES", 3)
    with pytest.raises(ValueError, match="over the limit of 3 directories"):
        find_mesh(URI, write_description(tmp_path / "arm"), None)


@pytest.mark.parametrize(
    ("directory", "manifest_name", "references", "is_found"),
    [
        ("download", "tool", ["tool", "arm"], True),
        ("tool", "renamed", ["tool"], True),
        ("download", None, ["tool"], True),
        ("download", None, ["tool", "sensor"], True),
        ("tool-main", None, ["tool", "arm"], True),
        ("tool-main", "arm", ["tool"], False),
        ("download", None, ["tool", "arm"], False),
        ("arm-main", None, ["tool", "arm"], False),
        ("sensor-main", None, ["tool", "sensor"], False),
        ("tool_mount-main", None, ["tool", "tool_mount"], False),
    ],
)
def test_renamed_download_is_used_only_if_no_other_package_can_own_it(
    tmp_path, directory, manifest_name, references, is_found
):
    write_package(tmp_path / "sensor", "sensor")
    expected = write_package(tmp_path / directory, manifest_name)
    description = write_description(tmp_path / directory, *references)
    if is_found:
        assert find_mesh(URI, description, None) == expected
    else:
        with pytest.raises(ValueError, match="give the directory of tool in packages"):
            find_mesh(URI, description, None)


def test_directory_of_another_package_is_never_used(tmp_path):
    write_package(tmp_path / "tool", "other")
    write_package(tmp_path / "download")
    description = write_description(tmp_path / "download", "tool")
    with pytest.raises(ValueError, match="is missing"):
        find_mesh(URI, description, {"arm": tmp_path / "download"})


def test_references_are_found_in_each_spelling(tmp_path):
    expected = write_file(tmp_path / "tool/meshes/a b.stl")
    description = write_description(tmp_path / "arm")
    for name in (
        " package://tool/meshes/a b.stl\n",
        "package:///tool//meshes/a%20b.stl",
        "package://tool\\meshes\\a b.stl",
        "../../tool/meshes/a b.stl",
        expected.as_uri(),
        f"file://localhost{expected}",
    ):
        assert find_mesh(name, description, None).samefile(expected)
    with pytest.raises(ValueError, match=r"model://tool/a\.stl must be a path"):
        find_mesh("model://tool/a.stl", description, None)


@pytest.mark.parametrize("directory", ["tool_gripper", "arm_description-main"])
def test_directory_that_is_named_like_another_package_is_not_used(tmp_path, directory):
    write_package(tmp_path / directory)
    with pytest.raises(ValueError, match="is missing"):
        find_mesh(URI, write_description(tmp_path / directory, "tool"), None)


def test_package_beside_a_download_takes_precedence(tmp_path):
    write_package(tmp_path / "arm-main")
    expected = write_package(tmp_path / "vendor/tool-main", "tool")
    assert find_mesh(URI, write_description(tmp_path / "arm-main", "tool"), None) == expected


def test_download_with_relative_mesh_paths_is_not_the_package(tmp_path):
    write_package(tmp_path / "arm")
    description = write_description(tmp_path / "arm", "tool")
    description.write_text(description.read_text() + '<mesh filename="../meshes/link.stl"/>')
    with pytest.raises(ValueError, match="is missing"):
        find_mesh(URI, description, None)
