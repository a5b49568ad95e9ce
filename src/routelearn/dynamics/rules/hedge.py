"""Hedge, or exponential weights."""

from routelearn.dynamics.rules.scores import CumulativeRule


class Hedge(CumulativeRule):
    """Each day, multiply every route's weight by exp(-rate × its cost).

    A route's score is a sum over its links, so Hedge can run on all routes without listing them.

    Parameters
    ----------
    memory_loss
        The part of each score that is forgotten each day, from 0 to 1, as in experience-weighted
        attraction.
    optimism
        How many times more the latest day counts, for one day. 1 is the optimistic method.
    habit
        The part of the travellers who keep yesterday's route, from 0 up to 1.

    Examples
    --------
    >>> import routelearn as rl
    >>> round(rl.stability(rl.load("braess"), rl.Hedge(habit=0.5)).critical_rate, 6)
    0.6
    """
