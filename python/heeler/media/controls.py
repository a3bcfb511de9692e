"""Turns the keyboard, the mouse and game controllers into directions to move in.

Controllers go through SDL's controller API, whose axes have fixed meanings. So a trigger is never
taken for a stick, as it may be with the numbered axes of the joystick API.
"""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import pygame
from pygame._sdl2 import controller

# A direction is x + iy, with y pointing down.
WASD = {pygame.K_w: -1j, pygame.K_a: -1, pygame.K_s: 1j, pygame.K_d: 1}
ARROWS = {pygame.K_UP: -1j, pygame.K_LEFT: -1, pygame.K_DOWN: 1j, pygame.K_RIGHT: 1}
D_PAD = {
    pygame.CONTROLLER_BUTTON_DPAD_UP: -1j,
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: -1,
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: 1j,
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: 1,
}
STICK = {pygame.CONTROLLER_AXIS_LEFTX: 1, pygame.CONTROLLER_AXIS_LEFTY: 1j}
BUTTONS = {
    pygame.CONTROLLER_BUTTON_START: "button start",
    pygame.CONTROLLER_BUTTON_BACK: "button back",
    pygame.CONTROLLER_BUTTON_X: "button x",
    pygame.CONTROLLER_BUTTON_Y: "button y",
}
FULL_TRAVEL = 32767


@dataclass
class Buttons:
    """A press that is over before the next step still counts for that step."""

    held: set[int] = field(default_factory=set)
    tapped: set[int] = field(default_factory=set)

    def set_down(self, button: int, is_down: bool) -> None:
        if is_down and button not in self.held:
            self.tapped.add(button)
        (self.held.add if is_down else self.held.discard)(button)

    def directions(self, meanings: dict[int, complex]) -> set[complex]:
        return {meanings[button] for button in self.held | self.tapped if button in meanings}


@dataclass
class Pad:
    device: controller.Controller | None = None  # SDL sends its events only while it is open
    buttons: Buttons = field(default_factory=Buttons)
    axes: dict[int, float] = field(default_factory=dict)


class Controls:
    """`pointer` is the mouse's pixel while its left button is down."""

    def __init__(self, dead_zone: float) -> None:
        controller.init()
        self._dead_zone = dead_zone
        self._keys = Buttons()
        self._pads: dict[int, Pad] = {}
        self.pointer: tuple[int, int] | None = None
        for index in range(controller.get_count()):
            self._open(index)

    @property
    def pads(self) -> int:
        return len(self._pads)

    def update(self, events: Iterable[pygame.event.Event]) -> list[str]:
        """Returns the names of the keys and buttons that went down, and "interrupted" for a
        controller that was unplugged."""
        names = []
        for event in events:
            if event.type in (pygame.KEYDOWN, pygame.KEYUP):
                is_down = event.type == pygame.KEYDOWN
                if is_down and event.key not in self._keys.held:
                    names.append(pygame.key.name(event.key))
                self._keys.set_down(event.key, is_down)
            elif event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
                if event.button == pygame.BUTTON_LEFT:
                    self.pointer = event.pos if event.type == pygame.MOUSEBUTTONDOWN else None
            elif event.type == pygame.MOUSEMOTION and self.pointer is not None:
                self.pointer = event.pos
            elif event.type == pygame.CONTROLLERDEVICEADDED:
                self._open(event.device_index)
            elif event.type == pygame.CONTROLLERDEVICEREMOVED:
                names += ["interrupted"] * (self._pads.pop(event.instance_id, None) is not None)
            elif event.type == pygame.CONTROLLERAXISMOTION and event.axis in STICK:
                self._pad(event).axes[event.axis] = event.value / FULL_TRAVEL
            elif event.type in (pygame.CONTROLLERBUTTONDOWN, pygame.CONTROLLERBUTTONUP):
                is_down = event.type == pygame.CONTROLLERBUTTONDOWN
                if is_down and event.button in BUTTONS:
                    names.append(BUTTONS[event.button])
                if is_down or event.instance_id in self._pads:
                    self._pad(event).buttons.set_down(event.button, is_down)
        return names

    def take_moves(self, people: int) -> list[complex | None]:
        """Each person's move, of length 1 at most, or None if they touch nothing.

        One person has every device. Of several, the first has WASD and the second the arrows, and
        controllers go to them from the last person back.
        """
        pressed: list[set[complex]] = [set() for _ in range(people)]
        sticks = [0j] * people
        for seat, keys in enumerate([WASD, ARROWS]):
            pressed[seat % people] |= self._keys.directions(keys)
        for number, pad in enumerate(self._pads.values(), 1):
            pressed[-number % people] |= pad.buttons.directions(D_PAD)
            sticks[-number % people] += self._stick(pad)
            pad.buttons.tapped.clear()
        self._keys.tapped.clear()
        moves = [sum(ways, stick) for ways, stick in zip(pressed, sticks, strict=True)]
        return [
            move / max(abs(move), 1) if move or ways else None
            for move, ways in zip(moves, pressed, strict=True)
        ]

    def _open(self, index: int) -> None:
        with contextlib.suppress(pygame.error):  # It is no controller, or has gone again.
            device = controller.Controller(index)
            self._pads.setdefault(device.as_joystick().get_instance_id(), Pad(device))

    def _pad(self, event: pygame.event.Event) -> Pad:
        return self._pads.setdefault(event.instance_id, Pad())

    def _stick(self, pad: Pad) -> complex:
        """The dead zone is round, and the move grows from zero at its edge."""
        tilt = sum((value * STICK[axis] for axis, value in pad.axes.items()), 0j)
        if abs(tilt) <= self._dead_zone:
            return 0j
        return tilt / abs(tilt) * min((abs(tilt) - self._dead_zone) / (1 - self._dead_zone), 1)
