"""One Newton step over all pairs of segments together.

Where pairs share a steep link, each one's own step is undone by the next, and sweeps crawl.
Conjugate gradients find the moves that cancel on such links.
"""

import numpy as np

from routelearn.equilibrium.segments import Loads, SegmentPairs, excess_of, least, move, total
from routelearn.numerics.arrays import Floats, Ints
from routelearn.numerics.krylov import dot
from routelearn.runtime.gradients import conjugate_gradients
from routelearn.runtime.steps import Packed, step

# A pair moves by all its flow only if this part of a typical difference is left. That keeps most
# moves within bounds, and gives a size to those that change no cost.
_DAMPING = 0.3
# The bounds and the costs' curvature spoil a step that is any more accurate than this.
_ACCURACY = 0.1
# The gradients' steps. Where nearly flat links lie beside steep ones, only the most will do.
_FEWEST_STEPS, _MOST_STEPS = 300, 3000
# A step was too bold if it has turned the differences round and made them this many times larger.
_OVERSHOOT, _MOST_CAUTION = 10.0, 1000.0
_USERS_SURVEYED = 16


def joint_step(
    loads: Packed[Loads],
    segments: Packed[SegmentPairs],
    busy: Ints,
    enough: float,
    caution: float,
    stalled: int,
) -> float:
    """Move flow on all the `busy` pairs that have some on both segments.

    The `caution`, from 1 up, multiplies the damping. Returns that for the next step. The more
    rounds the solver has `stalled`, the longer the moves are sought.
    """
    figures = np.empty((3, len(busy)))
    _survey(loads, segments, busy, np.full(len(loads.value.by_origin), -1), figures)()
    pairs = busy[figures[2] > 0]
    excess, slope, room = figures[:, figures[2] > 0]
    if not np.any(np.abs(excess) > enough):
        return caution
    size = np.sqrt(dot(excess, excess))
    damping = caution * _DAMPING * size / np.sqrt(len(pairs)) / room
    slopes, change = loads.value.slope, np.empty(len(loads.value.flow))
    given, image = np.empty((2, len(pairs)))
    curvature = _curvature(segments, slopes, pairs, damping, given, change, image)

    def operator(moves: Floats) -> Floats:
        given[:] = moves
        curvature()
        return image

    steps = min(_FEWEST_STEPS * 3**stalled, _MOST_STEPS)
    moves = conjugate_gradients(
        operator, excess, slope + damping, np.ones(len(pairs)), _ACCURACY * size, steps
    )
    after = np.empty(len(pairs))
    _move_all(loads, segments, pairs, moves, after)()
    # A move that is cut short at a bound no longer cancels the others. Sweeps mend some of that.
    if dot(moves, after) < -_OVERSHOOT * dot(moves, excess):
        return min(4 * caution, _MOST_CAUTION)
    return max(caution / 2, 1.0)


@step
def _survey(loads: Loads, segments: SegmentPairs, busy: Ints, seen: Ints, figures: Floats) -> None:
    """Each pair's excess, its slope, and the flow on the segment that has less."""
    links, cuts = segments.links, segments.cuts
    for turn in range(len(busy)):
        pair = busy[turn]
        first, middle, end = cuts[2 * pair], cuts[2 * pair + 1], cuts[2 * pair + 2]
        on_first, on_second, user = 0.0, 0.0, segments.first_user[pair]
        enough_users = _USERS_SURVEYED
        while user >= 0 and enough_users:
            row, user = segments.row[user], segments.next_user[user]
            if seen[row] != turn:  # An origin is listed anew in each round that it needs the pair.
                seen[row] = turn
                on_first += least(loads.by_origin[row], links, first, middle)
                on_second += least(loads.by_origin[row], links, middle, end)
                enough_users -= on_first > 0.0 and on_second > 0.0
        figures[0, turn] = excess_of(loads, segments, pair)
        figures[1, turn] = total(loads.slope, links, first, end)
        figures[2, turn] = min(on_first, on_second)


@step
def _curvature(
    segments: SegmentPairs,
    slope: Floats,
    pairs: Ints,
    damping: Floats,
    moves: Floats,
    change: Floats,
    image: Floats,
) -> None:
    """Fill `image` with how much the `moves` lower each pair's excess, to first order, damped."""
    links, cuts = segments.links, segments.cuts
    for link in range(len(change)):
        change[link] = 0.0
    for turn in range(len(pairs)):
        pair, amount = pairs[turn], moves[turn]
        for index in range(cuts[2 * pair], cuts[2 * pair + 1]):
            change[links[index]] += amount
        for index in range(cuts[2 * pair + 1], cuts[2 * pair + 2]):
            change[links[index]] -= amount
    for link in range(len(change)):
        change[link] *= slope[link]
    for turn in range(len(pairs)):
        first, middle, end = (
            cuts[2 * pairs[turn]],
            cuts[2 * pairs[turn] + 1],
            cuts[2 * pairs[turn] + 2],
        )
        image[turn] = total(change, links, first, middle) - total(change, links, middle, end)
        image[turn] += damping[turn] * moves[turn]


@step
def _move_all(
    loads: Loads, segments: SegmentPairs, pairs: Ints, moves: Floats, excess: Floats
) -> None:
    """Make the `moves`, cut to what the flows allow, and fill in the `excess` after them."""
    for turn in range(len(pairs)):
        moves[turn] = move(loads, segments, pairs[turn], moves[turn])
    for turn in range(len(pairs)):
        excess[turn] = excess_of(loads, segments, pairs[turn])
