"""A window that shows pictures at a steady rate."""

import gc
from typing import Self

import pygame

from heeler.media.rendering import Picture


class Window:
    """Once a person closes it, it stays closed, and the program goes on at full speed."""

    def __init__(self, title: str, frames_per_second: int, needs_screen: bool = False) -> None:
        try:
            pygame.display.init()
        except pygame.error as error:
            raise ValueError(f"there is no screen to open a window on: {error}") from None
        # Without a screen, SDL makes a window that nobody can see.
        if needs_screen and pygame.display.get_driver() == "offscreen":
            pygame.display.quit()
            raise ValueError("there is no screen to open a window on")
        pygame.display.set_caption(title)
        pygame.key.set_repeat(250, 125)
        self._rate, self._is_played = frames_per_second, needs_screen
        self._clock = pygame.time.Clock()

    @property
    def is_open(self) -> bool:
        return pygame.display.get_init()

    def events(self) -> list[pygame.event.Event]:
        """Those since the last call."""
        events = pygame.event.get() if self.is_open else []
        if any(event.type == pygame.QUIT for event in events):
            self.close()
        return events if self.is_open else []

    def present(self, surface: pygame.Surface) -> None:
        """Shows it, and waits for the frame's time to be up."""
        if not self.is_open:
            return
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != surface.get_size():
            screen = pygame.display.set_mode(surface.get_size())
            if self._is_played:
                gc.freeze()  # A search for garbage through all of torch would drop several frames.
        screen.blit(surface, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._rate)

    def show(self, picture: Picture) -> list[str]:
        """Returns the names of the keys that were pressed since the last picture."""
        events = self.events()
        self.present(pygame.image.frombuffer(picture.tobytes(), picture.shape[1::-1], "RGB"))
        return [pygame.key.name(event.key) for event in events if event.type == pygame.KEYDOWN]

    def close(self) -> None:
        pygame.display.quit()
        if self._is_played:
            gc.unfreeze()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
