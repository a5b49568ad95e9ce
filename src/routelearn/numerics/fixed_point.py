"""Guesses for x = G(x), where plain repetition may overshoot or circle."""

import numpy as np

from routelearn.numerics.arrays import Floats
from routelearn.numerics.krylov import dot, length

# Damped steps lead to a fixed point that attracts, if there is one. So Anderson's method, which
# finds saddles too, waits for a step of this part of the guess, or for this many rounds.
_NEAR, _DAMPED_ROUNDS = 1e-2, 40
_MEMORY = 12
_ROUNDS_TO_RESTART = 20
_LEAST_DAMPING = 0.05


class Mixer:
    """Damped steps, and then Anderson's acceleration; and if that stalls, all over again."""

    def __init__(self) -> None:
        self._damping = 1.0
        self._begin()

    def _begin(self) -> None:
        self._images: list[Floats] = []
        self._guesses: list[Floats] = []
        self._steps: list[Floats] = []
        self._best, self._stalled = np.inf, 0

    def next(self, guess: Floats, image: Floats) -> Floats:
        """The next guess, which is nowhere negative, after a `guess` that had this `image`."""
        step = image - guess
        size = length(step)
        if size > _NEAR * length(image) and len(self._images) < _DAMPED_ROUNDS:
            return self._damped(guess, step)
        self._best, self._stalled = (
            (size, 0) if size < 0.7 * self._best else (self._best, self._stalled + 1)
        )
        if self._stalled > _ROUNDS_TO_RESTART:
            self._begin()
            return image
        self._guesses = [*self._guesses[-_MEMORY:], guess]
        self._steps = [*self._steps[-_MEMORY:], step]
        guesses, steps = (np.diff(rows, axis=0).T for rows in (self._guesses, self._steps))
        norms = np.linalg.norm(steps, axis=0)
        norms[norms <= 1e-8 * size] = np.inf
        weights = np.linalg.lstsq(steps / norms, step, rcond=1e-8)[0] / norms
        return (guess + self._damping * step - (guesses + self._damping * steps) @ weights).clip(0)

    def _damped(self, guess: Floats, step: Floats) -> Floats:
        for last in self._steps[-1:]:
            turned = dot(step, last) < 0.5 * length(step) * length(last)
            if turned and length(step) > 0.7 * length(last):
                self._damping = max(self._damping / 2, _LEAST_DAMPING)
        self._guesses, self._steps = [guess], [step]
        self._images.append(guess + step)
        if len(self._images) < _DAMPED_ROUNDS:
            return guess + self._damping * step
        # Guesses that go round in circles have the fixed point in their midst.
        self._guesses, self._steps = [], []
        return np.mean(self._images, axis=0)
