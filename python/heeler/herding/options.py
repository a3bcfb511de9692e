"""The options of the window and of a comparison. This module loads no graphics."""

from typing import Literal

from pydantic import Field

from heeler.envs import MAX_EPISODES
from heeler.settings import Seed, Settings


class PlayConfig(Settings):
    """The window."""

    episodes: int | None = Field(default=None, ge=1)
    """Close after this many saved games. By default it stays open."""
    frames: bool = False
    """Save a picture of each step too."""
    speed: float = Field(default=20, gt=0, le=6000)
    """Steps in a second."""
    pixels: int = Field(default=680, ge=480, le=2160)
    """The window's width, from 480."""
    dead_zone: float = Field(default=0.15, ge=0, lt=1)
    """The share of a controller stick's travel that does nothing."""


class CompareConfig(Settings):
    """The comparison."""

    episodes: int = Field(default=200, ge=1, le=MAX_EPISODES)
    """The most games for each player."""
    seed: Seed = 0
    """Decides the games, which are those of eval, and the policies' own randomness."""
    videos: int = Field(default=3, ge=0)
    """How many of the games the video shows."""
    starts: Literal["recorded", "new"] = "recorded"
    """Whether policies play the first recording's games again, if there is one, or new games."""
