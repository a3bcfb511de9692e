"""The C++ simulator, as both environments use it: built from a config, reset, saved, restored."""

import secrets
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike, NDArray

from heeler import envs
from heeler._core import herding as core
from heeler.envs import Flags, Floats, Seeds, State, floats, world_indices
from heeler.herding.config import NUMBER_NAMES, HerdingConfig
from heeler.herding.views import Camera, DogView

MAX_ANIMALS = 100_000_000
PLACES = ("dogs", "sheep", "goal")


class Simulator:
    def __init__(
        self,
        config: HerdingConfig,
        worlds: int,
        autoreset: AutoresetMode,
        threads: int,
        view: Camera | DogView | None,
    ) -> None:
        animals = worlds * (config.num_sheep + config.num_dogs)
        if animals > MAX_ANIMALS:
            raise ValueError(f"{animals:,} animals in all is over the limit of {MAX_ANIMALS:,}")
        self._arguments = (config, worlds, autoreset, threads, view)
        self.view, self._threads = view, threads
        self.config = config
        self.worlds = worlds
        self.core = core.Simulator(
            worlds=worlds,
            num_sheep=config.num_sheep,
            num_dogs=config.num_dogs,
            numbers={name: config.bounds(name, worlds) for name in NUMBER_NAMES},
            walls=config.walls,
            discs=config.discs,
            fence=config.field if config.fence else None,
            sheep_area=config.sheep_start,
            goal_area=config.goal_start,
            dog_area=config.dog_start,
            win_by_centre=config.win_rule == "centre",
            terminate_on_win=config.terminate_on_win,
            step_limit=config.step_limit,
            progress_weight=config.progress_weight,
            win_weight=config.win_weight,
            step_weight=config.step_weight,
            autoreset=autoreset.name,
            threads=threads,
            seed=secrets.randbits(64),
        )
        self._lowest, self._highest = np.transpose([config.limits(name) for name in NUMBER_NAMES])

        # The record of cpp/heeler/herding/model.hpp, word for word.
        self._state_dtype = np.dtype(
            [
                ("dogs", np.float32, (config.num_dogs, 2)),
                ("sheep", np.float32, (config.num_sheep, 2)),
                ("goal", np.float32, (2,)),
                ("headings", np.float32, (config.num_sheep, 2)),
                *[(name, np.float32) for name in NUMBER_NAMES],
                ("key", np.uint32, (2,)),
                ("steps", np.uint32),
                ("status", np.uint32),
            ]
        )

    def spaces(self) -> tuple[Any, Any]:
        """One world's observation space and action space."""
        config = self.config
        low, high = (
            (0, config.field_size) if config.fence else (-core.FIELD_LIMIT, core.FIELD_LIMIT)
        )
        width = 2 * (config.num_dogs + config.num_sheep + 1)
        seen = self.view.space(config) if self.view else spaces.Box(low, high, (width,))
        return seen, spaces.Box(-1, 1, (2 * config.num_dogs,))

    def seen(self, places: Floats) -> NDArray[Any]:
        """The observations of worlds whose animals and goal are at these places."""
        return places if self.view is None else self.view(places, self.config, self._threads)

    def reset(self, seed: Seeds | None, options: dict[str, Any]) -> tuple[Floats, Flags, Flags]:
        """Returns the observations, `won` and `first` of all worlds."""
        choice = envs.reset_arguments(seed, options, PLACES, self.worlds)
        places = {name: floats(name, options[name]) for name in PLACES if name in options}
        self.core.reset(*choice, **places)
        places_now, won, first = self.core.observe()
        return self.seen(places_now), won, first

    def get_state(self, worlds: ArrayLike | None = None) -> State:
        records = self.core.get_records(world_indices(worlds, self.worlds))
        return records.view(self._state_dtype).reshape(-1)

    def set_state(self, state: State, worlds: ArrayLike | None = None) -> Floats:
        """Returns the observations of all worlds."""
        indices = world_indices(worlds, self.worlds)
        source = f"a game with {self.config.num_sheep} sheep and {self.config.num_dogs} dogs"
        each = envs.one_each(state, self._state_dtype, len(indices), source)
        numbers = np.stack([each[name] for name in NUMBER_NAMES], axis=1)
        if len(bad := np.argwhere(~((numbers >= self._lowest) & (numbers <= self._highest)))):
            name, value = NUMBER_NAMES[bad[0][1]], numbers[tuple(bad[0])]
            raise ValueError(
                f"{name} in a state must be within {self.config.limits(name)}, not {value}"
            )
        self.core.set_records(indices, each[:, np.newaxis].view(np.float32))
        return self.seen(self.core.observe()[0])

    def __getstate__(self) -> tuple[Any, ...]:
        return self._arguments, self.get_state() if self.core.ready else None

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        arguments, state = saved
        Simulator.__init__(self, *arguments)
        if state is not None:
            self.set_state(state)
