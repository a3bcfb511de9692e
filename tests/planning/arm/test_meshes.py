"""`load_mesh` honors each feature of a mesh format, or rejects it by name."""

import base64
import collections
import contextlib
import json
import struct

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from heeler.planning.arm.mesh_formats.triangle_mesh import triangulate_polygons
from heeler.planning.arm.meshes import SUFFIXES, EmptyMeshError, load_mesh
from heeler.planning.arm.poses import Pose

TRIANGLE = np.array([[0.0, 0, 0], [1, 0, 0], [0, 1, 0]])
SQUARE = np.array([[0.0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
# A U-shaped prism of height 1. No fan covers its caps, each of area 5.
OUTLINE = [(0, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)]
PRISM_VERTICES = np.array([(x, y, z) for z in (0, 1) for x, y in OUTLINE], float)
PRISM_FACES = [[i, (i + 1) % 8, (i + 1) % 8 + 8, i + 8] for i in range(8)]
PRISM_FACES += [list(range(7, -1, -1)), list(range(8, 16))]


@pytest.fixture
def load(tmp_path):
    def load_content(suffix, content):
        path = tmp_path / f"mesh{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_mesh(path)

    return load_content


def compute_normals(triangles):
    """Each normal's length is its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def compute_area(triangles):
    return np.linalg.norm(compute_normals(triangles), axis=1).sum()


def find_boundary(polygons):
    """Counts the directed edges that no opposite edge cancels."""
    edges = [
        (tuple(a), tuple(b)) for p in polygons for a, b in zip(p, np.roll(p, -1, 0), strict=True)
    ]
    return collections.Counter(edges) - collections.Counter(edge[::-1] for edge in edges)


def format_values(values):
    return " ".join(f"{value:g}" for value in np.ravel(values))


def format_obj(vertices, faces):
    lines = [f"v {format_values(vertex)}" for vertex in vertices]
    return "\n".join([*lines, *(f"f {format_values(np.add(face, 1))}" for face in faces), ""])


def format_off(vertices, faces):
    lines = [f"{format_values(vertex)} 9 9 9 9" for vertex in vertices]
    lines += [f"{len(face)} {format_values(face)} 255 0 0 # red" for face in faces]
    return "\n".join([f"COFF{len(vertices)} {len(faces)} 0", *lines])


def format_ply(vertices, faces, encoding="ascii", element="face"):
    header = f"""ply\nformat {encoding} 1.0\ncomment end_header é\nelement vertex {len(vertices)}
    property uchar red\nproperty float z\nproperty double x\nproperty float y
    element {element} {len(faces)}\nproperty list uchar int vertex_indices\nproperty short flags
    end_header\n"""
    rows = [("Bfdf", [7, z, x, y]) for x, y, z in vertices]
    rows += [(f"B{len(face)}ih", [len(face), *face, 1]) for face in faces]
    if encoding == "ascii":
        return (header + "".join(f"{format_values(row)}\n" for _, row in rows)).encode()
    order = ">" if "big" in encoding else "<"
    return header.encode() + b"".join(struct.pack(order + codes, *row) for codes, row in rows)


def format_ascii_stl(triangle, name="part"):
    vertices = "".join(f"vertex {format_values(vertex)}\n" for vertex in triangle)
    facet = f"facet normal 0 0 1\nouter loop\n{vertices}endloop\nendfacet\n"
    return f"solid {name}\n{facet}endsolid {name}\n"


def format_binary_stl(facet_count=1, triangles=(TRIANGLE,)):
    facets = b"".join(struct.pack("<12fH", 0, 0, 1, *each.flat, 0) for each in triangles)
    return b"solid part".ljust(80) + struct.pack("<I", facet_count) + facets


INSTANCE = '<instance_geometry url="#g"/>'
XYZ = '<accessor stride="3"><param name="X"/><param name="Y"/><param name="Z"/></accessor>'


def format_primitive(tag, index_lists, extra=""):
    """The first index of each vertex is that of a normal, whose source is missing."""
    inputs = '<input semantic="NORMAL" source="#n" offset="0"/>'
    inputs += '<input semantic="VERTEX" source="#v" offset="1"/>'
    lists = "".join(f"<p>{format_values([(99, i) for i in row])}</p>" for row in index_lists)
    return f'<{tag} count="{len(index_lists)}">{inputs}{extra}{lists}</{tag}>'


def format_collada(vertices=TRIANGLE, primitive=None, node=INSTANCE, header="", accessor=XYZ):
    return f"""<COLLADA xmlns="http://www.collada.org/2008/03/COLLADASchema">{header}
    <library_geometries><geometry id="g"><mesh><source id="s">
    <float_array>{format_values(vertices)}</float_array>
    <technique_common>{accessor}</technique_common></source>
    <vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
    {primitive or format_primitive("triangles", [[0, 1, 2]])}</mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="unused"/><visual_scene id="scene">
    <node id="top">{node}</node></visual_scene></library_visual_scenes>
    <scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""


def format_gltf(vertices=TRIANGLE, primitive=None, accessor=None, node=None, **fields):
    """Accessor 0 has the vertices. View 1 has the index 2, and view 2 three offsets along z."""
    chunks = [vertices.astype("<f4"), np.array([2], "<u4"), np.array([[0, 0, 4]] * 3, "<f4")]
    data = b"".join(chunk.tobytes() for chunk in chunks)
    starts = np.cumsum([0, *(chunk.nbytes for chunk in chunks)]).tolist()
    positions = {"bufferView": 0, "componentType": 5126, "count": len(vertices), "type": "VEC3"}
    offsets = positions | {"bufferView": 2, "count": 3}
    tree = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "data:;base64," + base64.b64encode(data).decode()}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": chunk.nbytes}
            for start, chunk in zip(starts, chunks, strict=False)
        ],
        "accessors": [positions | (accessor or {}), offsets],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, **(primitive or {})}]}],
        "nodes": [{"mesh": 0, **(node or {})}],
        "scenes": [{"nodes": [0]}],
    }
    return json.dumps(tree | fields)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_mesh_exported_by_trimesh_keeps_its_triangles(tmp_path, suffix):
    expected = trimesh.creation.icosphere(1).apply_translation([1, 2, 3])
    files = expected.export(file_type=suffix[1:])  # glTF has external buffers.
    for name, content in (files if suffix == ".gltf" else {f"model{suffix}": files}).items():
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    shape = load_mesh(tmp_path / f"model{suffix}", 2)
    np.testing.assert_allclose(shape.numbers, 2 * expected.triangles, atol=1e-5)
    assert shape.solid


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".obj", format_obj(PRISM_VERTICES, PRISM_FACES)),
        (".off", format_off(PRISM_VERTICES, PRISM_FACES)),
        (".ply", format_ply(PRISM_VERTICES, PRISM_FACES)),
        (".ply", format_ply(PRISM_VERTICES, PRISM_FACES, "binary_little_endian")),
        (".ply", format_ply(PRISM_VERTICES, PRISM_FACES, "binary_big_endian")),
        (".dae", format_collada(PRISM_VERTICES, format_primitive("polygons", PRISM_FACES))),
        (
            ".dae",
            format_collada(
                PRISM_VERTICES,
                format_primitive("polylist", PRISM_FACES, f"<vcount>{'4 ' * 8} 8 8</vcount>"),
            ),
        ),
    ],
    ids=lambda value: value[:4],
)
def test_concave_faces_keep_their_area_and_the_mesh_stays_closed(load, suffix, content):
    shape = load(suffix, content)
    assert compute_area(shape.numbers) == pytest.approx(2 * 5 + 12)
    assert shape.solid


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    columns=st.lists(st.tuples(st.integers(-4, -1), st.integers(1, 4)), min_size=1, max_size=8),
    has_hole=st.booleans(),
    first_index=st.integers(0, 40),
    angles=st.tuples(*[st.sampled_from([0, 1, np.pi / 2, 4])] * 3),
)
def test_triangles_partition_the_polygon(columns, has_hole, first_index, angles):
    """The polygon is a bar chart, with repeated and collinear vertices and a bridged hole."""
    outline = [(x + dx, low) for x, (low, _) in enumerate(columns) for dx in (0, 1)]
    outline += [(x + dx, high) for x, (_, high) in enumerate(columns) for dx in (0, 1)][::-1]
    if has_hole:
        outline += [(0, 0), (0.25, 0), (0.75, 0.5), (0.75, -0.5), (0.25, 0), (0, 0)]
    rotation = Pose.from_rpy((0, 0, 0), angles).matrix[:3, :3]
    vertices = np.roll(outline, first_index, axis=0) @ rotation[:, :2].T
    _, faces = triangulate_polygons(vertices, range(len(vertices)), [len(vertices)])
    # Each edge of the outline bounds one triangle, so a closed mesh stays closed.
    assert find_boundary(vertices[faces]) == find_boundary([vertices])
    expected_area = sum(high - low for low, high in columns) - 0.25 * has_hole
    assert compute_area(vertices[faces]) == pytest.approx(expected_area)


def test_self_intersecting_face_is_covered_by_a_fan():
    vertices = np.array([[0.0, 0, 0], [3, 0, 0], [0, 1, 0], [1, 1, 0]])
    assert triangulate_polygons(vertices, range(4), [4])[1].tolist() == [[0, 1, 2], [0, 2, 3]]


STRIP = SQUARE[[0, 1, 3, 2]]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".dae", format_collada(SQUARE, format_primitive("tristrips", [[0, 1, 3, 2, 2]]))),
        (".dae", format_collada(SQUARE, format_primitive("trifans", [[0, 1, 2, 3]]))),
        (".gltf", format_gltf(STRIP, {"mode": 5})),
        (".gltf", format_gltf(SQUARE, {"mode": 6})),
        (".stl", format_ascii_stl(SQUARE[:3]) + format_ascii_stl(SQUARE[[0, 2, 3]])),
    ],
    ids=lambda value: value[:4],
)
def test_strips_fans_and_solids_cover_the_square(load, suffix, content):
    np.testing.assert_allclose(compute_normals(load(suffix, content).numbers), [[0, 0, 0.5]] * 2)


ASCII_STL, OBJ = format_ascii_stl(TRIANGLE), format_obj(TRIANGLE, [[0, 1, 2]])
SKIPPING = XYZ.replace('stride="3">', 'stride="5" offset="2"><param/>')
ROTATED = np.array([[1, 2, 3], [1, 4, 3], [-1, 2, 3]])
SPARSE = {
    "count": 1,
    "indices": {"bufferView": 1, "componentType": 5125},
    "values": {"bufferView": 2},
}
MORPH = {"targets": [{"POSITION": 1}]}
DRACO = {"extensions": {"KHR_draco_mesh_compression": {}}}
TRIANGLE_CASES = {
    "stl padding": (".stl", format_binary_stl() + bytes(512), TRIANGLE),
    "stl keywords in name": (".stl", format_ascii_stl(TRIANGLE, "solid facet vertex"), TRIANGLE),
    "stl spelling": (".STL", "\ufeff" + ASCII_STL.upper().replace("\n", "\r"), TRIANGLE),
    "stl single line": (".stl", ASCII_STL.replace("\n", " "), TRIANGLE),
    "stl decimal comma": (".stl", format_ascii_stl(TRIANGLE / 2).replace(".", ","), TRIANGLE / 2),
    "stl empty solid": (".stl", b"solid \xe9\nendsolid\n" + ASCII_STL.encode(), TRIANGLE),
    "obj comment": (".obj", "# C:\\parts\\\n" + OBJ + "l 1 2\ncurv 0 1 1 2\n", TRIANGLE),
    "dae unit and up axis": (
        ".dae",
        format_collada(header='<asset><unit meter="0,01"/><up_axis>Y_UP</up_axis></asset>'),
        TRIANGLE / 100,
    ),
    "dae transforms": (
        ".dae",
        format_collada(
            header='<library_nodes><node id="part"><rotate>0 0 2 90</rotate>'
            f"<scale>2 2 2</scale>{INSTANCE}</node></library_nodes>",
            node="<translate>1 2 0</translate><node>"
            '<matrix>1 0 0 0 0 1 0 0 0 0 1 3 0 0 0 1</matrix><instance_node url="#part"/></node>',
        ),
        ROTATED,
    ),
    "dae mirror": (
        ".dae",
        format_collada(node="<scale>-1 1 1</scale>" + INSTANCE),
        TRIANGLE[::-1] * (-1, 1, 1),
    ),
    "dae broken appearance": (
        ".dae",
        format_collada(
            header="<library_images><image>R&D.png</image></library_images><extra>é</extra>",
            node=INSTANCE + '<node><lookat/><instance_camera url="#missing"/></node>',
        ).encode("latin-1"),
        TRIANGLE,
    ),
    "gltf transforms": (
        ".gltf",
        format_gltf(
            nodes=[
                {"matrix": [*np.eye(4)[:3].flat, 0, 0, 3, 1], "camera": 0, "children": [1]},
                {"mesh": 0, "translation": [1, 2, 0], "rotation": [0, 0, 1, 1], "scale": [2] * 3},
                {"mesh": 0},
            ],
            scenes=[{"nodes": [2]}, {"nodes": [0]}],
            scene=1,
        ),
        ROTATED,
    ),
    "gltf lines": (
        ".gltf",
        format_gltf(
            meshes=[
                {"primitives": [{"attributes": {"POSITION": 0}, "mode": mode} for mode in range(5)]}
            ]
        ),
        TRIANGLE,
    ),
    "dae unused geometry and lines": (
        ".dae",
        format_collada(
            primitive=format_primitive("linestrips", [[0, 1, 2]])
            + format_primitive("triangles", [[0, 1, 2]]),
            header='<library_geometries><geometry id="b"><brep/></geometry></library_geometries>',
        ),
        TRIANGLE,
    ),
    "gltf unweighted morph": (".gltf", format_gltf(primitive=MORPH), TRIANGLE),
    "gltf optional draco": (".gltf", format_gltf(primitive=DRACO), TRIANGLE),
    "gltf quantization": (
        ".gltf",
        format_gltf(
            buffers=[
                {"uri": "data:;base64," + base64.b64encode(b"\0\0\0?\x7f\0\0?\0\x80\0").decode()}
            ],
            bufferViews=[{"buffer": 0, "byteLength": 11, "byteStride": 4}],
            accessors=[
                {
                    "bufferView": 0,
                    "componentType": 5120,
                    "normalized": True,
                    "count": 3,
                    "type": "VEC3",
                }
            ],
            extensionsRequired=["KHR_mesh_quantization", "KHR_materials_unlit"],
        ),
        TRIANGLE * (1, -1, 1),
    ),
}


@pytest.mark.parametrize("case", TRIANGLE_CASES)
def test_feature_is_honored(load, case):
    suffix, content, expected = TRIANGLE_CASES[case]
    np.testing.assert_allclose(load(suffix, content).numbers, [expected], atol=1e-6)


DOUBLING_NODES = [{"children": [index + 1] * 2} for index in range(40)] + [{"mesh": 0}]
REJECTED_CASES = {
    "unexpected end of file: the binary STL": (".stl", format_binary_stl(2)),
    "data follows the last facet": (".stl", format_binary_stl(0)),
    "'endsolid' is missing": (".stl", ASCII_STL + ASCII_STL.partition("endsolid")[0]),
    "does not have exactly 3 vertices": (".stl", ASCII_STL.replace("vertex", "vertx", 1)),
    "vertices of 3 coordinates": (".stl", ASCII_STL.replace("vertex 1", "vertex")),
    "exactly 3 vertices": (".stl", format_ascii_stl(SQUARE)),
    "the keyword 'solid'": (".stl", OBJ),
    "UTF-16": (".obj", OBJ.encode("utf-16")),
    "Git LFS pointer": (".obj", "version https://git-lfs.github.com/spec/v1\n"),
    "free-form surfaces": (".obj", OBJ + "cstype bezier\nsurf 0 1 0 1 1 2 3\n"),
    "unsupported statement .*call": (".obj", OBJ + "call other.obj\n"),
    "unsupported weight": (".obj", "v 1 1 1 2\n" + OBJ),
    "vertex index -1": (".obj", OBJ + "f 0 1 2\n"),
    "points or lines, but no faces": (".ply", format_ply(TRIANGLE, [])),
    "element 'cell'": (".ply", format_ply(TRIANGLE, [[0, 1, 2]], element="cell")),
    "element 'tristrips'": (
        ".ply",
        format_ply(STRIP, [[0, 1, 2, 3, -1, 0, 3], [1, 2]], element="tristrips"),
    ),
    "end of file in element 'face'": (".ply", format_ply(TRIANGLE, [[0, 1, 2]])[:-5]),
    "data follows the last element": (".ply", format_ply(TRIANGLE, [[0, 1, 2]]) + b"3 0 2 1 1"),
    "not an integer": (".ply", format_ply(TRIANGLE, [[0, 1.5, 2]])),
    "unsupported header .*4OFF": (".off", "4OFF\n1 0 0\n0 0 0 1\n"),
    "unsupported header .*BINARY": (".off", "OFF BINARY\n"),
    "data follows the last face": (".off", format_off(TRIANGLE, [[0, 1, 2]]) + "\n3 0 2 1"),
    "<instance_controller>": (".dae", format_collada(node=INSTANCE + "<instance_controller/>")),
    "<skew>": (".dae", format_collada(node="<skew/>" + INSTANCE)),
    "<lookat>": (".dae", format_collada(node="<lookat/>" + INSTANCE)),
    "<brep>": (".dae", format_collada().replace("mesh>", "brep>")),
    "<ph>": (".dae", format_collada(primitive=format_primitive("polygons", [[0, 1, 2]], "<ph/>"))),
    "'other.dae#g' must match 1 id in this file": (
        ".dae",
        format_collada(node=INSTANCE.replace("#", "other.dae#")),
    ),
    "nested <unit>": (".dae", format_collada(node='<asset><unit meter="2"/></asset>' + INSTANCE)),
    "positive meter": (".dae", format_collada(header='<asset><unit meter="0"/></asset>')),
    "X, Y and Z in that order": (".dae", format_collada(accessor=XYZ.replace("X", "Z"))),
    "stride 3 and offset 0": (
        ".dae",
        format_collada(np.r_[9, 9, np.c_[[9] * 3, TRIANGLE, [9] * 3].flat], accessor=SKIPPING),
    ),
    "'#g' must match 1 id in this file, got 2": (
        ".dae",
        format_collada(header='<library_geometries><geometry id="g"/></library_geometries>'),
    ),
    "outside a <node>": (".dae", format_collada().replace('<node id="top">', INSTANCE + "<node>")),
    "declares count=2": (".dae", format_collada().replace('count="1"', 'count="2"')),
    "must be finite": (".dae", format_collada(TRIANGLE * np.nan)),
    "not affine": (".dae", format_collada(node=f"<matrix>{'1 ' * 16}</matrix>{INSTANCE}")),
    "Node #top not found": (".dae", format_collada(node='<instance_node url="#top"/>')),
    "instantiates no surface": (".dae", format_collada(node="")),
    "EXT_meshopt_compression": (
        ".gltf",
        format_gltf(extensionsRequired=["EXT_meshopt_compression"]),
    ),
    "KHR_draco_mesh_compression": (".gltf", format_gltf(primitive=DRACO, accessors=[{}])),
    "EXT_mesh_gpu_instancing": (
        ".gltf",
        format_gltf(node={"extensions": {"EXT_mesh_gpu_instancing": {}}}),
    ),
    "the skin of node 0": (".gltf", format_gltf(node={"skin": 0})),
    "sparse accessor": (".gltf", format_gltf(accessor={"sparse": SPARSE})),
    "morph weight": (".gltf", format_gltf(primitive=MORPH, node={"weights": [0.5]})),
    "both matrix and": (".gltf", format_gltf(node={"matrix": [*np.eye(4).flat], "scale": [2] * 3})),
    "primitive mode 7": (".gltf", format_gltf(primitive={"mode": 7})),
    "version 1.0": (".gltf", format_gltf(asset={"version": "1.0"})),
    r"size 9 into shape \(6,3\)": (".gltf", format_gltf(accessor={"count": 6})),
    "its buffer .*a b.bin is missing": (".gltf", format_gltf(buffers=[{"uri": "a%20b.bin"}])),
    "default scene instantiates no surface": (".gltf", format_gltf(scenes=[])),
    "a node with several parents": (".gltf", format_gltf(nodes=DOUBLING_NODES)),
}


@pytest.mark.parametrize("message", REJECTED_CASES)
def test_feature_is_rejected_by_name(load, message):
    with pytest.raises(ValueError, match=rf"mesh\.\w+ cannot be read: .*{message}") as error:
        load(*REJECTED_CASES[message])
    assert not isinstance(error.value, EmptyMeshError)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".stl", ""),
        (".stl", format_binary_stl(0, [])),
        (".stl", format_binary_stl()[:80]),
        (".stl", "solid empty\nendsolid empty\n"),
        (".obj", "# no geometry\no part\n"),
        (".off", "OFF\n0 0 0\n"),
        (".ply", format_ply([], [])),
        (".dae", "<COLLADA/>"),
        (".gltf", '{"asset": {"version": "2.0"}}'),
    ],
)
def test_file_without_geometry_raises_empty_mesh_error(load, suffix, content):
    with pytest.raises(EmptyMeshError, match="is empty"):
        load(suffix, content)


@pytest.mark.parametrize("suffix", [".stl", ".ply", ".glb", ".dae"])
def test_truncated_file_is_neither_empty_nor_smaller(load, suffix):
    content = trimesh.creation.box().export(file_type=suffix[1:])
    for size in range(1, len(content), 7):
        with contextlib.suppress(ValueError):
            try:
                assert len(load(suffix, content[:size]).numbers) == 12
            except EmptyMeshError:
                pytest.fail(f"the first {size} bytes were read as an empty mesh")
