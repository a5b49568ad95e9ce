"""Random numbers inside kernels. Each depends on a key and its index alone, so none has state."""

import math

import numpy as np

from routelearn.numerics.compiled import inlined

Key = int | np.uint64

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Below this mean the binomial is quickest by inversion, and rejection is not valid.
_LEAST_MEAN_FOR_REJECTION = 10.0


def random_key(*seed: int) -> int:
    """The key of the numbers that belong to this seed and purpose."""
    return int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0] >> np.uint64(1))


@inlined
def hashed(key: Key, index: int) -> np.uint64:
    """The output number `index` of SplitMix64 from the seed `key`, which can be a key again."""
    mixed = np.uint64(key) + np.uint64(index + 1) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


@inlined
def uniform(key: Key, index: int) -> float:
    """Strictly between 0 and 1."""
    return (np.int64(hashed(key, index) >> np.uint64(12)) + 0.5) * 2.0**-52


@inlined
def lognormal(key: Key, index: int, deviation: float) -> float:
    """With mean 1 and that standard `deviation`, by Box and Muller's method."""
    variance = math.log1p(deviation * deviation)
    radius = math.sqrt(-2.0 * variance * math.log(uniform(key, 2 * index)))
    return math.exp(radius * math.cos(2 * math.pi * uniform(key, 2 * index + 1)) - variance / 2)


@inlined
def binomial(key: Key, trials: float, chance: float) -> float:
    """The number of successes. After Hörmann, *The generation of binomial random variates*."""
    p = min(chance, 1.0 - chance)
    odds, mean = p / (1.0 - p), trials * p
    count = 0.0
    if mean < _LEAST_MEAN_FOR_REJECTION:
        left, mass = uniform(key, 0), math.exp(trials * math.log1p(-p))
        while left > mass > 0.0:
            left -= mass
            count += 1.0
            mass *= odds * (trials - count + 1.0) / count
        count = min(count, trials)
    else:
        spread = math.sqrt(mean * (1.0 - p))
        b = 1.15 + 2.53 * spread
        a, mode = -0.0873 + 0.0248 * b + 0.01 * p, np.floor((trials + 1.0) * p)
        for attempt in range(1000):
            u, v = uniform(key, 2 * attempt) - 0.5, uniform(key, 2 * attempt + 1)
            edge = 0.5 - abs(u)
            count = np.floor((2.0 * a / edge + b) * u + mean + 0.5)
            if edge >= 0.07 and v <= 0.92 - 4.2 / b:
                break
            if 0.0 <= count <= trials:
                height = math.log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b))
                ratio = _log_factorial_ratio(mode, count) + (count - mode) * math.log(odds)
                if height <= ratio + _log_factorial_ratio(trials - mode, trials - count):
                    break
    return count if chance <= 0.5 else trials - count


@inlined
def _log_factorial_ratio(first: float, second: float) -> float:
    """ln(first! / second!). For large numbers Stirling's form keeps the digits."""
    if min(first, second) < 1e6:
        return math.lgamma(first + 1.0) - math.lgamma(second + 1.0)
    step = first - second
    return (first + 0.5) * math.log1p(step / second) + step * (math.log(second) - 1.0)
