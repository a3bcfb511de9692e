"""A person flies the evader or the interceptor, and sees only what that side sees."""

import secrets
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from heeler.envs import checked_seed
from heeler.media.rendering import Picture
from heeler.pursuit.config import PursuitConfig
from heeler.pursuit.drawing import Painter, result_of
from heeler.pursuit.duel import Duel
from heeler.pursuit.games import SIDE_OF
from heeler.pursuit.players import Seat
from heeler.pursuit.roster import PlayerSource, find_player, trained_files
from heeler.pursuit.run_file import game_of
from heeler.runs import PathLike
from heeler.settings import unknown

FRAMES_PER_SECOND = 30
PIXELS = 800
FLYABLE = ("evader", "interceptor")
KEYS = {
    key: move
    for move, keys in enumerate(["space", "up w", "right d", "down s", "left a"])
    for key in keys.split()
}


class Flight:
    """A person's games, one after another, apart from the window."""

    def __init__(
        self,
        role: str,
        team: PlayerSource,
        evader: PlayerSource,
        run: PathLike | None,
        game: PursuitConfig,
        seed: int,
    ) -> None:
        self._role, self._side = role, SIDE_OF[role]
        opponent = team if role == "evader" else evader
        ends = {"terminate_on_win": True}
        self._duel = Duel(
            self._side, opponent, run, game, ends, autoreset_mode=AutoresetMode.DISABLED
        )
        self._partner = Seat(find_player(team, "team", game, 1, run), 1)
        self._painter = Painter(game, PIXELS)
        self._observations, _ = self._duel.reset(seed, None)
        self.score = {"won": 0, "lost": 0, "drawn": 0}

    @property
    def result(self) -> str | None:
        return result_of(self._duel.games.get_state()[0])

    def move(self, move: int) -> None:
        if self.result:
            return
        actions = np.array([move])
        if self._role == "interceptor":
            turn = self._partner.turn_in(self._duel.games.core, self._observations)
            actions = np.array([[self._partner.player.act(turn)[0, 0], move]])
        self._observations = self._duel.step(actions)[0]
        if result := self.result:
            won = result == ("escaped" if self._role == "evader" else "captured")
            self.score["drawn" if result == "drawn" else "won" if won else "lost"] += 1

    def next_game(self) -> None:
        if self.result:
            self._observations, _ = self._duel.reset(None, None)

    def picture(self) -> Picture:
        """All is shown once the game is over."""
        aim = "Reach the red ring." if self._role == "evader" else "Get next to the evader."
        hint = "Enter: next game." if self.result else f"{aim} Arrows or WASD: move. Space: wait."
        title = f"{self._role}: won {self.score['won']} of {sum(self.score.values())}"
        side = None if self.result else self._side
        return self._painter.paint(
            self._duel.games.get_state()[0], title, side=side, hint=f"{hint} Esc: quit."
        )


def play(
    role: str = "evader",
    team: PlayerSource | None = None,
    evader: PlayerSource = "level0",
    seed: int | None = None,
    speed: float = 0,
    *,
    run: PathLike | None = None,
    config: PursuitConfig | None = None,
    **options: Any,
) -> dict[str, int]:
    """Returns the games won, lost and drawn once the window is closed.

    `team` hunts the person, or flies their scout. By default it is "adaptive" on the map that it
    was trained on, and "scripted" on any other. With a `speed`, in steps a second, the game does
    not wait after the first move, and the drone keeps to the last key.
    """
    from heeler.media.window import Window

    if role not in FLYABLE:
        raise unknown("role", role, FLYABLE)
    game = game_of(run, config, options)
    is_home = (
        "adaptive" in trained_files("team", run) and game.cities == game_of(run, None, {}).cities
    )
    team = team or ("adaptive" if is_home else "scripted")
    flight = Flight(
        role, team, evader, run, game, secrets.randbits(64) if seed is None else checked_seed(seed)
    )
    with Window("heeler: pursuit", FRAMES_PER_SECOND, needs_screen=True) as window:
        picture, held, due = flight.picture(), None, 0.0
        while window.is_open and "escape" not in (keys := window.show(picture)):
            moves = [KEYS[key] for key in keys if key in KEYS]
            if speed:
                held = None if flight.result else moves[-1] if moves else held
                steps, due = divmod(due + speed / FRAMES_PER_SECOND, 1)
                moves = [] if held is None else [held] * int(steps)
            for move in moves:
                flight.move(move)
            if again := "return" in keys or "enter" in keys:
                flight.next_game()
            if moves or again:
                picture = flight.picture()
    return flight.score
