"""The window in which people herd, alone or beside scripts and policies."""

import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pygame

from heeler.envs import checked_seed
from heeler.herding import palette
from heeler.herding.config import HerdingConfig
from heeler.herding.drawing import Painter
from heeler.herding.frames import with_frames
from heeler.herding.observations import split
from heeler.herding.options import PlayConfig
from heeler.herding.policies import PolicySource
from heeler.herding.recorder import Recorder
from heeler.herding.session import PERSON, Session
from heeler.locks import lock_scope
from heeler.media.canvas import lettering
from heeler.media.controls import Controls
from heeler.media.window import Window
from heeler.runs import PathLike, lock_directory, new_folder

FRAMES_PER_SECOND = 60
FRAMES_BETWEEN_GAMES = 90
LINE = 20  # pixels of height, for each line of text under the field

# What each key and each controller's button does.
COMMANDS = {
    "pause": ("space", "p", "button start"),
    "restart": ("r", "button y"),
    "discard": ("backspace", "delete", "button back"),
    "next dog": ("tab", "button x"),
    "quit": ("escape",),
}
HELP = "Space: pause    R: restart    Backspace: discard    Esc: quit"


class Screen:
    """Runs a session frame by frame, and draws it."""

    def __init__(self, session: Session, recorder: Recorder, config: PlayConfig) -> None:
        self.session, self._recorder, self._config = session, recorder, config
        self._controls = Controls(config.dead_zone)
        self._painter = Painter(session.game, config.pixels)
        self._surface = pygame.Surface((config.pixels, config.pixels + 3 * LINE), depth=32)
        self._due = 0.0  # the share of a step that has passed since the last
        self._rest = 0  # frames since the game ended
        self._chosen = 0  # the dog that a person takes over, if none is their own
        self._can_take_back = False  # the game that was saved last
        self._discarded = False  # a game, since the last step
        self.is_done = False

    def frame(self, events: Sequence[pygame.event.Event]) -> pygame.Surface:
        for name in self._controls.update(events):
            self._obey(next((command for command, keys in COMMANDS.items() if name in keys), name))
        if self.session.state == "over":
            self._between_games()
        elif self.session.state != "paused":
            steps, self._due = divmod(self._due + self._config.speed / FRAMES_PER_SECOND, 1)
            for _ in range(int(steps)):
                if self._step():
                    break
        return self._draw()

    def _obey(self, command: str) -> None:
        session = self.session
        self.is_done |= command == "quit"
        if command == "pause" or (command == "interrupted" and session.state == "playing"):
            session.toggle_pause()
        elif command == "next dog":
            self._chosen = (self._chosen + 1) % session.game.num_dogs
        elif self._recorder.trouble:
            return
        elif command == "restart":
            session.restart()
        elif command == "discard" and session.state in ("playing", "paused"):
            session.next_game()
            self._discarded = True
        elif command == "discard" and self._can_take_back:
            self._recorder.discard_last()
            self._can_take_back, self._discarded = False, True

    def _step(self) -> bool:
        """Returns whether the game has ended."""
        session = self.session
        seats = session.people or [self._chosen]
        moves = dict(zip(seats, self._controls.take_moves(len(seats)), strict=True))
        if (pointer := self._controls.pointer) is not None:
            way = self._painter.canvas.place_of(pointer) - session.rows[-1].reshape(-1, 2)[seats[0]]
            moves[seats[0]] = complex(*way) / max(session.game.typical("dog_speed"), 1e-9)
        session.step({dog: move for dog, move in moves.items() if move is not None})
        self._can_take_back &= session.state == "waiting"
        self._discarded &= session.state == "waiting"
        if session.state != "over":
            return False
        episode = session.episode()
        self._recorder.add(with_frames(episode) if self._config.frames else episode)
        self._rest, self._can_take_back = 0, True
        return True

    def _between_games(self) -> None:
        self._rest += 1
        if self._recorder.trouble:
            if self._rest % FRAMES_PER_SECOND == 0:
                self._recorder.retry()
        elif len(self._recorder.saved) == self._config.episodes:
            self.is_done = True
        elif self._rest >= FRAMES_BETWEEN_GAMES:
            self.session.next_game()
            self._controls.take_moves(1)

    def _draw(self) -> pygame.Surface:
        session, rows = self.session, self.session.rows[-2:]
        share = np.float32(1 if session.state == "over" else self._due)
        between = rows[0][0] + share * (rows[-1][0] - rows[0][0])
        step = len(session.rows) - 1
        field = self._painter.draw(
            *split(between, session.game.num_dogs),
            step,
            f"saved: {len(self._recorder.saved)}",
            f"step {step} of {session.game.step_limit}",
            names=self._dog_names(),
        )
        self._surface.fill(palette.FACE, (0, field.get_height(), field.get_width(), 3 * LINE))
        self._surface.blit(field, (0, 0))
        for index, line in enumerate([self._steering_help(), HELP]):
            self._write(line, palette.WOOL, LINE, field.get_height() + (index + 1) * LINE)
        for index, line in enumerate(self._news()):
            height = LINE if index else 2 * LINE
            self._write(
                line, palette.TEXT, height, field.get_height() - (9 - 3 * index) * LINE // 2 + 8
            )
        return self._surface

    def _write(self, words: str, colour: str, height: int, y: int) -> None:
        text = lettering(words, colour, height, self._surface.get_width() - LINE)
        place = text.get_rect(center=(self._surface.get_width() // 2, y))
        self._surface.fill(palette.FACE, place.inflate(height // 2, height // 4))
        self._surface.blit(text, place)

    def _dog_names(self) -> list[str]:
        session = self.session
        names = [name.removeprefix("scripted ")[-24:] for name in session.names]
        for seat, dog in enumerate(session.people, 1):
            names[dog] = "you" if len(session.people) == 1 else f"player {seat}"
        if not session.people:
            is_held, mark = session.steered[self._chosen], "> " * (len(names) > 1)
            names[self._chosen] = "you" if is_held else mark + names[self._chosen]
        return names

    def _steering_help(self) -> str:
        session = self.session
        pads = f"controller ({self._controls.pads} found)"
        if len(session.people) > 1:
            return f"Player 1: WASD or mouse    Player 2: arrows    Or a {pads} each"
        devices = f"arrows, WASD, mouse button or {pads}"
        if session.people:
            return f"Steer: {devices}"
        if session.game.num_dogs == 1:
            return f"Take over: {devices}"
        return f"Take over > (Tab: next): {devices}"

    def _news(self) -> list[str]:
        session, recorder = self.session, self._recorder
        if recorder.trouble:
            copy = [f"A copy is in {recorder.refuge}"] if recorder.refuge else []
            return ["Not saved yet", f"{recorder.trouble}. Make room, and it will be.", *copy]
        undo = ["Backspace discards the game that was just saved."] * self._can_take_back
        undo += ["The last game was discarded."] * self._discarded
        if session.state == "over":
            return [f"Won in {len(session.rows) - 1}" if session.won else "Out of time", *undo]
        if session.state == "waiting":
            return ["Move to begin", *(undo or ["Drive the sheep into the goal."])]
        return ["Paused"] if session.state == "paused" else []


@lock_scope()
def play(
    dogs: "PolicySource | None" = None,
    out: PathLike | None = None,
    seed: int | None = None,
    *,
    window: PlayConfig | None = None,
    config: HerdingConfig | None = None,
    **options: Any,
) -> Recorder:
    """Opens the game. Keywords are options of `window` or of `config`.

    `dogs` has "person" or a policy for each dog. By default a person has the first, and the shipped
    policy any others. The last one named steers the rest. Each finished game is added to `out`,
    which may hold recordings already. The result has the `folder`, and the games `saved` in it.
    """
    own = PlayConfig.take(options)
    window, game = PlayConfig.of(window, **own), HerdingConfig.of(config, **options)
    dogs = dogs or [PERSON, "diffusion"][: game.num_dogs]
    players = list(dogs) if isinstance(dogs, list | tuple) else [dogs]
    if "num_dogs" not in game.model_fields_set:
        game = game.replace(num_dogs=len(players))
    players += players[-1:] * (game.num_dogs - len(players))
    seed = secrets.randbits(64) if seed is None else checked_seed(seed)

    with Window("heeler: herding", FRAMES_PER_SECOND, needs_screen=True) as display:
        session = Session(players, game, seed)
        directory = new_folder(None, "play", shared=True) if out is None else Path(out)
        lock_directory(directory, shared=True)
        recorder = Recorder(directory)
        try:
            screen, events = Screen(session, recorder, window), display.events()
            while display.is_open and not screen.is_done:
                display.present(screen.frame(events))
                events = display.events()
        finally:
            recorder.close()
    return recorder
