"""Demonstrating by keyboard or gamepad, in a window that shows the twin."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import repeat
from typing import Any, get_args

import numpy as np

from dvidia_core.arrays import Floats
from dvidia_core.errors import InputError
from dvidia_core.graphics import keep_sdl_off_opengl
from dvidia_sim.tasks.actions import Axis
from dvidia_sim.tasks.episode import Episode
from dvidia_sim.tasks.task import Observation
from dvidia_sim.viewer.film import render
from dvidia_sim.viewer.frames import VideoFrame

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
import pygame

# From the front, where the arm hides little. So +x comes nearer, and +y is to the right.
SIZE, ANGLES_DEG = (640, 480), (180.0, -35.0)
SPEED, SLOW, DEAD_ZONE = 0.3, 0.2, 0.15  # shares of a full action, of that, and of a stick
HELP = {
    "keyboard": "W S, A D and R F move; Q E, I K and J L turn; Shift is slow; Space grips; "
    "Tab changes the arm; Return gives up; Escape ends.",
    "gamepad": "The left stick moves, the right one lifts and turns; A grips; X changes the arm; "
    "B gives up; closing the window ends.",
}
_KEYS = dict(zip(get_args(Axis), ("sw", "da", "rf", "jl", "ki", "qe"), strict=True))
_STICKS = {
    pygame.CONTROLLER_AXIS_LEFTY: ("x", 1),
    pygame.CONTROLLER_AXIS_LEFTX: ("y", 1),
    pygame.CONTROLLER_AXIS_RIGHTY: ("z", -1),
    pygame.CONTROLLER_AXIS_RIGHTX: ("rz", -1),
}
_BUTTONS = {
    pygame.CONTROLLER_BUTTON_A: pygame.K_SPACE,
    pygame.CONTROLLER_BUTTON_B: pygame.K_RETURN,
    pygame.CONTROLLER_BUTTON_X: pygame.K_TAB,
}
_FULL_STICK = 32768


class Operator:
    """A person's input. Each episode waits for the first of it, and then runs in real time."""

    def __init__(self, screen: Any, view: ExitStack) -> None:
        self._screen, self._view, self._clock = screen, view, pygame.time.Clock()
        self._held, self._sticks = set[int](), dict[str, float]()
        self.has_quit = False

    def __call__(self, episode: Episode) -> Callable[[Observation], Floats | None]:
        layout, control = episode.layout, episode.layout.control
        if control.action == "joint":
            cause = "cannot be steered by hand, since its actions are joints"
            raise InputError(
                episode.task.name,
                cause,
                "give the task twist actions, and store joints with --action joint",
            )
        self._view.close()
        frames = repeat(VideoFrame(0.0))
        pictures = self._view.enter_context(
            closing(render(episode.world, frames, SIZE, ANGLES_DEG, plain=True))
        )
        self._arm, self._is_closed, self._gives_up = 0, [False] * len(layout.arms), False
        has_begun = False

        def act(_: Observation) -> Floats | None:
            nonlocal has_begun
            while True:
                picture = next(pictures)
                self._screen.blit(pygame.image.frombytes(picture.tobytes(), SIZE, "RGB"), (0, 0))
                pygame.display.flip()
                self._clock.tick(control.rate_hz)
                has_begun |= self._read_events()
                if self.has_quit or self._gives_up:
                    return None
                if has_begun:
                    break
            action = np.zeros(len(layout.low))
            action[layout.parts[self._arm][0]] = [*map(self._along, control.axes)]
            # A hand goes from one end of every control's range to the other.
            for (_own, fingers), is_closed in zip(layout.parts, self._is_closed, strict=True):
                action[fingers] = (layout.high if is_closed else layout.low)[fingers]
            return action

        return act

    def _along(self, axis: Axis) -> float:
        forwards, backwards = (ord(key) in self._held for key in _KEYS[axis])
        speed = SPEED * (SLOW if self._held & {pygame.K_LSHIFT, pygame.K_RSHIFT} else 1.0)
        return speed * (forwards - backwards + self._sticks.get(axis, 0.0))

    def _read_events(self) -> bool:
        """Take all that has happened, and return whether the operator did anything."""
        is_touched = False
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                self.has_quit = True
            elif event.type == pygame.KEYUP:
                self._held.discard(event.key)
            elif event.type == pygame.KEYDOWN:
                self._held.add(event.key)
                self._press(event.key)
                is_touched = True
            elif event.type == pygame.CONTROLLERBUTTONDOWN:
                self._press(_BUTTONS.get(event.button))
                is_touched = True
            elif event.type == pygame.CONTROLLERAXISMOTION and event.axis in _STICKS:
                axis, sign = _STICKS[event.axis]
                share = sign * event.value / _FULL_STICK  # Up and left are negative.
                beyond = max(abs(share) - DEAD_ZONE, 0.0) / (1 - DEAD_ZONE)
                self._sticks[axis] = np.sign(share) * beyond
                is_touched |= beyond > 0
        return is_touched

    def _press(self, key: int | None) -> None:
        if key == pygame.K_SPACE:
            self._is_closed[self._arm] ^= True
        elif key == pygame.K_TAB:
            self._arm = (self._arm + 1) % len(self._is_closed)
        self._gives_up |= key == pygame.K_RETURN
        self.has_quit |= key == pygame.K_ESCAPE


@contextmanager
def operator(device: str) -> Iterator[Operator]:
    """Open the window, and for a gamepad the first that is plugged in."""
    from pygame._sdl2 import controller

    keep_sdl_off_opengl()
    with ExitStack() as stack:
        stack.callback(pygame.quit)
        try:
            pygame.display.init()
            screen = pygame.display.set_mode(SIZE)
        except pygame.error as error:
            raise InputError(device, f"needs a window ({error})", "run it on a desktop") from None
        if pygame.display.get_driver() == "offscreen":
            raise InputError(device, "needs a window", "run it on a desktop")
        pygame.display.set_caption("dvidia collect")
        if device == "gamepad":
            controller.init()
            pads = [n for n in range(controller.get_count()) if controller.is_controller(n)]
            if not pads:
                raise InputError(device, "is not plugged in", "connect one, or use the keyboard")
            stack.callback(controller.Controller(pads[0]).quit)
        yield Operator(screen, stack.enter_context(ExitStack()))
