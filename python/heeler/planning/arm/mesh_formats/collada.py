"""Reads COLLADA with pycollada, after rejecting the features that pycollada would misread."""

import collections
import functools
import io
import re
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import collada  # type: ignore[import-untyped]
import numpy as np

from heeler.planning.arm.mesh_formats.triangle_mesh import (
    NO_FACES,
    TriangleMesh,
    merge_instances,
    triangulate_polygons,
)

# These elements define no surface. They are often invalid, even as XML.
IGNORED_PATTERN = (
    rb"(?s)<(library_(?!geometries|nodes|visual_scenes)\w+|instance_(?:camera|light)|contributor"
    rb"|bind_material|lines|linestrips)\b[^<>]*?(?:/>|>.*?(?:</\1\s*>|\Z))"
)
UNSUPPORTED_TAGS = ("instance_controller", "skew", "lookat", "brep", "convex_mesh", "spline", "ph")


def parse_collada(content: bytes) -> TriangleMesh:
    """Returns the document's visual scene in meters, or raises `ValueError`."""
    # Identifiers are only compared, so Latin-1 serves whichever encoding the exporter used.
    parser = ElementTree.XMLParser(encoding="iso-8859-1")
    root = ElementTree.fromstring(re.sub(IGNORED_PATTERN, b"", content.lstrip()), parser)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag != "COLLADA":
        raise ValueError(f"expected the root element <COLLADA>, got <{root.tag}>")
    if root.find(".//geometry") is None and root.find(".//instance_geometry") is None:
        return NO_FACES, NO_FACES
    _reduce_to_geometry(root)
    units = {float(unit.get("meter", "1").replace(",", ".")) for unit in root.iter("unit")}
    meters, *others = units | ({1.0} if root.find("asset/unit") is None else set())
    if others or not meters > 0:
        raise ValueError(f"expected a positive meter value and no other nested <unit>, got {units}")

    root.set("xmlns", collada.xmlutil.COLLADA_NS)
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)))
    if document.scene is None and len(document.scenes) != 1:
        raise ValueError(f"no <scene> selects one of the {len(document.scenes)} visual scenes")
    triangulate = functools.cache(_triangulate_primitive)
    vertices, faces = merge_instances(
        (instance.matrix, triangulate(primitive))
        for instance in (document.scene or document.scenes[0]).objects("geometry")
        for primitive in instance.original.primitives
    )
    return vertices * meters, faces


def _reduce_to_geometry(root: Element) -> None:
    """Removes what has no bearing on geometry, and rejects unsupported features."""
    urls = {element.get("url") for element in root.iter() if element.tag.startswith("instance_")}

    def is_unused(element: Element) -> bool:
        if element.tag == "geometry":
            return f"#{element.get('id')}" not in urls
        if element.tag == "node" and not any(f"#{e.get('id')}" in urls for e in element.iter()):
            return not any(child.tag.startswith("instance_") for child in element.iter())
        is_empty = element.get("count") == "0" and not element.findtext("p", "").strip()
        return element.tag == "extra" or (is_empty and element.find("input") is not None)

    for parent in root.iter():
        parent[:] = [child for child in parent if not is_unused(child)]
    ids = collections.Counter((element.tag, f"#{element.get('id')}") for element in root.iter())
    for element in root.iter():
        if element.tag in UNSUPPORTED_TAGS:
            raise ValueError(f"<{element.tag}> is unsupported: export static triangles")
        if element.tag in ("instance_geometry", "instance_node", "instance_visual_scene"):
            url = element.get("url", "")
            if (count := ids[element.tag.removeprefix("instance_"), url]) != 1:
                raise ValueError(f"the url {url!r:.80} must match 1 id in this file, got {count}")
        elif element.tag in ("float_array", "matrix", "translate", "rotate", "scale"):
            element.text = (element.text or "").replace(",", ".")
        if element.tag == "rotate":  # pycollada assumes a unit axis.
            x, y, z, angle = map(float, str(element.text).split())
            norm = np.linalg.norm([x, y, z]) if angle else 1
            element.text = f"{x / norm} {y / norm} {z / norm} {angle}"
    if any(
        child.tag not in ("node", "asset", "evaluate_scene")
        for child in root.iterfind(".//visual_scene/*")
    ):
        raise ValueError("instances and transforms outside a <node> are unsupported")
    for mesh in root.iter("mesh"):
        _reduce_to_positions(mesh)


def _reduce_to_positions(mesh: Element) -> None:
    """Removes normals, colors and texture coordinates, in which pycollada tolerates no error."""
    for vertices in mesh.iterfind("vertices"):
        vertices[:] = vertices.findall("input[@semantic='POSITION']")
    urls = [element.get("source", "") for element in mesh.iterfind("vertices/input")]
    mesh[:] = [e for e in mesh if e.tag != "source" or f"#{e.get('id')}" in urls]
    for element in mesh.iterfind("*/input[@offset]"):
        if element.get("semantic") not in ("VERTEX", "POSITION"):  # Its offset sets the stride.
            element.attrib.update(semantic="COLOR", source=urls[0])
    for primitive in (*mesh.iterfind("triangles"), *mesh.iterfind("polylist")):
        for element in primitive.findall("p")[:1]:  # pycollada reads only the first <p>.
            element.text = " ".join(each.text or "" for each in primitive.iterfind("p"))
    for accessor in mesh.iter("accessor"):
        axes = re.findall("[XYZ]", "".join(each.get("name", "") for each in accessor))
        layout = len(accessor), accessor.get("stride", "3"), accessor.get("offset", "0")
        if axes != sorted(axes) or layout != (3, "3", "0"):
            raise ValueError(
                "an <accessor> must read X, Y and Z in that order, with stride 3 and offset 0"
            )
    if any("nan" in str(array.text).lower() for array in mesh.iter("float_array")):
        raise ValueError("vertices must be finite, got NaN")  # pycollada substitutes 0.


def _triangulate_primitive(primitive: Any) -> TriangleMesh:
    if len(primitive) < (count := int(primitive.xmlnode.get("count", 0))):
        raise ValueError(f"a primitive declares count={count}, got {len(primitive)} faces")
    if primitive.vertex is None:
        return NO_FACES, NO_FACES
    sizes = getattr(primitive, "vcounts", [3] * len(primitive))
    return triangulate_polygons(primitive.vertex, primitive.vertex_index.ravel(), sizes)
