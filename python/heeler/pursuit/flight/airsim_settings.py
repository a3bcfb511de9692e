"""What AirSim must be started with, and how heeler uses it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from heeler.pursuit.layouts import ROLES
from heeler.runs import PathLike, write_json
from heeler.settings import Settings

# The only supported value of each key, which is also AirSim's default, and the reason.
REQUIRED_SETTINGS = {
    "ClockSpeed": (1, "the controller needs a command every 0.1 s of simulated time"),
    "ClockType": ("SteppableClock", "another clock keeps running while AirSim is paused"),
    "PhysicsEngineName": ("FastPhysicsEngine", "the drones would not move otherwise"),
}
REQUIRED_VEHICLE_SETTINGS = {
    "VehicleType": ("SimpleFlight", "the position controller is designed for it"),
    "EnableCollisions": (True, "crashes would not be detected otherwise"),
}


class AirSimOptions(Settings):
    """AirSim"""

    airsim: str | None = None
    """Fly in the AirSim at this HOST or HOST:PORT, and not in MuJoCo."""
    origin: list[float] = Field(default=[0, 0, 0], min_length=3, max_length=3)
    """The ground at the map's north-west corner: metres north, east and down in the level."""
    asset: str = "Cube"
    """The level's cube of one metre, which the city is built of."""
    timeout: int = Field(default=10, ge=1, le=3600)
    """The seconds to wait for an answer."""


def find_unsupported_setting(settings: Mapping[str, Any]) -> str | None:
    """Finds a value in AirSim's settings that would make the results of a flight wrong.

    Args:
        settings: The parsed settings.json.

    Returns:
        An error message that names the first such key and both values, or None.
    """
    vehicles = settings.get("Vehicles", {})
    sections = [("", settings, REQUIRED_SETTINGS)] + [
        (f"Vehicles.{role}.", vehicles.get(role, {}), REQUIRED_VEHICLE_SETTINGS) for role in ROLES
    ]
    for prefix, section, requirements in sections:
        for key, (expected, reason) in requirements.items():
            value = section.get(key, "")  # AirSim treats an empty string as the default
            if value not in ("", expected) and str(value).lower() != str(expected).lower():
                return f"AirSim's {prefix}{key} must be {expected}, got {value}: {reason}"
    return None


def save_airsim_settings(path: PathLike, origin: Sequence[float] = (0, 0, 0)) -> None:
    """A settings.json with the three vehicles, which wait west of the city."""
    vehicles = {
        role: {
            "VehicleType": "SimpleFlight",
            "X": origin[0] - 4 * index,
            "Y": origin[1] - 10,
            "Z": origin[2] - 1,
        }
        for index, role in enumerate(ROLES)
    }
    settings = {
        "SettingsVersion": 2.0,
        "SimMode": "Multirotor",
        "ClockSpeed": 1,
        "Vehicles": vehicles,
    }
    if Path(path).exists():
        raise ValueError(f"{path} already exists: choose a new name, or move it away")
    write_json(path, settings)
