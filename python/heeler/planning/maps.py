"""`load_map`, with the readers of ROS maps and plain images."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from heeler.files import decoding, read_image, read_yaml
from heeler.planning.grid import GridWorld, check_map_size
from heeler.planning.movingai import read_map
from heeler.runs import PathLike
from heeler.settings import Settings, unknown, within

if TYPE_CHECKING:
    from PIL.Image import Image

STRIP_PIXELS = 2**20  # converted at a time
FREE, UNKNOWN, OCCUPIED = range(3)  # The maximum of two classes is the more restrictive.
UNKNOWN_GRAY = 205  # what ROS's map savers write for unknown space
JPEG_TOLERANCE = 8  # gray levels by which compression may shift UNKNOWN_GRAY
MAX_16_BIT = 2**16 - 1


class OccupancyConfig(Settings):
    """How pixels map to occupancy. The defaults are those that ROS 1's map_saver writes."""

    mode: Literal["trinary", "scale", "raw"] = "trinary"
    negate: bool = False
    free_thresh: float = Field(default=0.196, ge=0, le=1)
    occupied_thresh: float = Field(default=0.65, ge=0, le=1)

    @model_validator(mode="after")
    def _reject_negated_raw_mode(self) -> Self:
        if self.mode == "raw" and self.negate:
            raise ValueError(
                "negate with mode: raw is ambiguous, as ROS 1 applies it and Nav2 ignores it: "
                "set negate to 0, and invert the image if needed"
            )
        return self

    def classify_levels(self, levels: NDArray[np.float64], tolerance: float) -> NDArray[np.uint8]:
        """Returns FREE, UNKNOWN or OCCUPIED for gray levels from 0 (black) to 255 (white).

        A level closer than `tolerance` to UNKNOWN_GRAY is never free.
        """
        if self.mode == "raw":  # A level is the occupancy in percent.
            occupancy = np.rint(levels) / 100
            is_unknown = occupancy > 1
            is_occupied = ~is_unknown & (occupancy >= min(self.free_thresh, self.occupied_thresh))
        else:
            darkness = levels if self.negate else 255 - levels
            occupancy = darkness / 255
            is_occupied = occupancy >= self.occupied_thresh
            is_unknown = np.abs(255 - UNKNOWN_GRAY - darkness) < tolerance
            if self.mode == "trinary":
                is_unknown |= occupancy >= self.free_thresh
            else:  # Between the thresholds, a cell is known to be partly occupied.
                is_occupied |= ~is_unknown & (occupancy >= self.free_thresh)
        return np.select([is_occupied, is_unknown], [OCCUPIED, UNKNOWN], FREE).astype(np.uint8)


class RosMap(OccupancyConfig):
    image: str = Field(min_length=1)
    resolution: float = Field(gt=0)
    origin: tuple[float, float, float]


def load_map(path: PathLike, radius: float = 0.0, *, allow_unknown: bool = False) -> GridWorld:
    """Reads a ROS map (`.yaml`), a MovingAI map (`.map` or `.txt`) or an image.

    Args:
        path: The file, whose suffix selects the format.
        radius: The robot's radius: in meters for a ROS map, and otherwise in cells.
        allow_unknown: Whether the unknown space of a ROS map or an image is free. By default it
            is blocked. A MovingAI map has no unknown space.

    Returns:
        The world. A ROS map is in meters, with y up. The others are in cells, with y down.

    Raises:
        ValueError: The file is invalid, has an unknown key, or has no free cell.
    """
    path = Path(path)
    if not isinstance(allow_unknown, bool | np.bool_):
        raise ValueError(f"allow_unknown must be True or False, got {allow_unknown!r:.60}")
    if path.suffix.lower() in (".yaml", ".yml"):
        return _read_ros_map(path, radius, allow_unknown)
    if path.suffix.lower() in (".map", ".txt"):
        return GridWorld(read_map(path), radius)
    if path.suffix.lower() == ".scen":
        raise ValueError(f"{path} holds scenarios, not a map: see --scenarios and load_scenarios")
    return GridWorld(_read_blocked_cells(path, OccupancyConfig(), allow_unknown), radius)


def _read_ros_map(path: Path, radius: float, allow_unknown: bool) -> GridWorld:
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise ValueError(f"{path} is not a ROS map: it needs image, resolution and origin")
    fields: dict[str, Any] = {str(key).lower(): value for key, value in document.items()}
    if isinstance(fields.get("mode"), str):
        fields["mode"] = fields["mode"].lower()
    with within(path):
        for key in document:
            if str(key).lower() not in RosMap.model_fields:
                raise unknown("ROS map key", key, RosMap.model_fields)
        config = RosMap(**fields)
    image_path = path.parent / config.image
    if not image_path.is_file():
        raise ValueError(f"{path}: its image {image_path} does not exist")
    # The origin is the image's bottom-left corner.
    blocked = _read_blocked_cells(image_path, config, allow_unknown)[::-1]
    with within(path):
        return GridWorld(
            blocked, radius, resolution=config.resolution, origin=config.origin, y_up=True
        )


def _read_blocked_cells(
    path: Path, config: OccupancyConfig, allow_unknown: bool
) -> NDArray[np.bool_]:
    from PIL import ImageOps

    image = read_image(path, functools.partial(check_map_size, source="it"))
    if image.mode == "F":
        raise ValueError(f"{path} has floating-point pixels, whose range is not known")
    if not isinstance(config, RosMap):  # ROS reads the pixels as stored, and viewers rotate them.
        with decoding(f"cannot read the EXIF orientation of {path}"):
            if "exif" in image.info:
                ImageOps.exif_transpose(image, in_place=True)

    # One entry for each 16-bit level, or for each sum of three 8-bit channels.
    levels = np.arange(MAX_16_BIT + 1) / 257 if image.mode[0] == "I" else np.arange(766) / 3
    classes = config.classify_levels(levels, JPEG_TOLERANCE if image.format == "JPEG" else 1)
    blocked = np.empty((image.height, image.width), np.bool_)
    row_count = max(1, STRIP_PIXELS // image.width)
    for top in range(0, image.height, row_count):
        strip = image.crop((0, top, image.width, min(top + row_count, image.height)))
        with within(path):
            cells = _classify_pixels(strip, classes, config)
        blocked[top : top + row_count] = cells > (UNKNOWN if allow_unknown else FREE)
    if blocked.all():
        raise ValueError(f"{path} has no free cell: every pixel is occupied or unknown")
    return blocked


def _classify_pixels(
    image: "Image", classes: NDArray[np.uint8], config: OccupancyConfig
) -> NDArray[np.uint8]:
    if image.mode == "L" and not image.has_transparency_data:
        return np.asarray(image.point(classes[::3].tolist()))
    if image.mode[0] == "I":
        pixels = np.asarray(image)
        if pixels.min() < 0 or pixels.max() > MAX_16_BIT:
            raise ValueError(f"its integer pixels must be in [0, {MAX_16_BIT}]")
        cells, is_transparent = classes[pixels], pixels == image.info.get("transparency", -1)
    else:
        # ROS 1 and Nav2 before Jazzy average the channels, and later versions use the luma.
        rgba = image.convert("RGBA")
        red, green, blue, alpha = map(np.asarray, rgba.split())
        by_luma = rgba.convert("L").point(classes[::3].tolist())
        cells = np.maximum(classes[red.astype(np.uint16) + green + blue], np.asarray(by_luma))
        is_transparent = alpha < 255
    # Only in scale mode do all versions of ROS ignore the color of a transparent pixel.
    cells[is_transparent & ((cells == FREE) | (config.mode == "scale"))] = UNKNOWN
    return np.asarray(cells)
