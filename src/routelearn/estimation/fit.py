"""`fit`: the learning rate from daily link counts, if they bear one out."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from routelearn.choice.simplex import SHANNON
from routelearn.dynamics.model import Learners, Model, Options
from routelearn.dynamics.parameters import varied
from routelearn.dynamics.rules.hedge import Hedge
from routelearn.equilibrium.solve import best_equilibrium
from routelearn.errors import InputError
from routelearn.estimation.breaks import find_break
from routelearn.estimation.filtering import Track
from routelearn.estimation.kalman import OUTLIER
from routelearn.estimation.likelihood import Point
from routelearn.estimation.result import Fit
from routelearn.estimation.rivals import ModelChoice, choose_model, misfits
from routelearn.estimation.search import SIGNIFICANT, begins_empty, with_learning, without_learning
from routelearn.estimation.series import FEWEST_DAYS, Series
from routelearn.estimation.state_space import MOST_ROUNDS, SETTINGS, StateSpace, cost_noise
from routelearn.game.changes import in_force
from routelearn.game.game import RoutingGame
from routelearn.linear.stability import stability
from routelearn.routes.listed.listing import simple_routes
from routelearn.runtime.interrupts import interruptible

if TYPE_CHECKING:
    import pandas as pd

# Learning must make the counts e^5, or 150, times as likely as they are without it.
_CLEAR_GAIN = 5.0
# Without learning, they must be so much likelier for the model with it to give no bound.
_CLEAR_LOSS = 8.0
# An interval whose ends differ by more than this factor is no estimate.
_WIDEST_INTERVAL = 6.0
# Errors that repeat by more than this, and significantly, are no noise.
_MOST_CORRELATION = 0.2
# If more of the counts than this are wild, it is the model that is wrong.
_MOST_OUTLIERS = 0.1
# No counter is noisier than this, so more means that the filter has lost track of the flows.
_MOST_NOISE = 0.3
# If the filter fails to converge on more of the days than this, its likelihood is mere chance.
_MOST_UNSETTLED = 0.8
# Counts that are further than this factor from the network's flows are in another unit.
_FURTHEST_LEVEL = 3.0
# The demand is taken to be the file's unless it is this far off, and by 3 standard errors.
_SAME_LEVEL = 0.02
# A jump may have begun this many days before it is clearest.
_DAYS_BEFORE_JUMP = 5
# If the counters are biased by more than this on average, the fitted demand is not the counted one.
_MOST_COMMON_BIAS = 0.1
# Up to this many routes a list is as quick as bushes, and holds them all from the first day.
_FEW_ROUTES = 300


@interruptible()
def fit(
    game: RoutingGame | Model,
    counts: "pd.DataFrame",
    rule: Learners = None,
    *,
    memory_loss: bool | None = None,
    habit: bool | None = None,
    **options: Unpack[Options],
) -> Fit:
    """Estimate the travellers' learning rate from daily link counts.

    It maximises the likelihood of a state-space model, in which demand varies by weekday and by
    chance, travellers misjudge costs, and counters are noisy and biased. There is a rate only if
    learning explains the counts clearly better than its absence, and leaves nothing but noise.

    Parameters
    ----------
    game
        From `load`; or a `Model`, which has the rule and the options too.
    counts
        The columns ``day``, ``link_id`` and ``flow``, as `read_counts` checks and returns them.
        Links and days may be missing. With user classes, flows are in car equivalents.
    rule
        `Hedge` (the default), `Logit`, `MWU`, `REP` or `Gawron`, with the settings that are known.
    memory_loss, habit
        Whether to estimate these too, or to take the rule's. By default, one that is 0 in the rule
        is estimated if the counts call for it. The memory loss of `Logit` is its smoothing.
    **options
        Known `changes` such as a closure, the route set, tolls without a memory, and the gap: see
        `Options`. Changes number the days as the file of counts does, or from its first date.

    Returns
    -------
    Fit

    Notes
    -----
    The state is the scores, and the day is the one that `simulate` runs. Demand has a factor for
    each weekday and a daily one that persists; among up to 300 routes each pair has a daily factor
    too. The file's costs may be wrong by an amount that changes slowly. Each counter has relative
    noise, which is absolute below a tenth of the mean count, and a bias that may drift. A count
    loses weight beyond four standard deviations, and one that never changes is left out.

    The likelihood is that of an iterated extended Kalman filter, maximised by Fisher's scoring. It
    carries the scores' uncertainty along the 39 leading modes, or 27 from 250,000 origins × links
    on, and takes the 80 counters that those move most. The persistence of demand is taken from the
    filtered days. The model without learning wavers and drifts, but ignores costs.

    The scores before the first count are unknown, so several pasts are tried: at rest for countless
    days; below that size also for 100 and for 15 days, and recovering from an upheaval; and an
    empty network, if the first three days look so. Among up to 300 routes, an event after countless
    days brings the rule of entry. The estimate is that of the likeliest past. The interval holds
    the profile intervals of all that Vuong's test does not rule out by four standard errors; with a
    known event, they must also be within 20 of its log-likelihood.

    Memory loss and habit are each kept if they add 2.7 to the log-likelihood; a habit below 0.1
    must add 10. Among over 300 routes, memory loss is tried only if the mean flows do not fit
    without it, and `MWU`, `REP` and `Gawron` keep to the equilibrium's routes. From 20,000 origins
    × links on, a slight bias of the counters is no such misfit. A jump is one of 4.5
    standard deviations at two counters, between the means of ten days.

    There is not even an upper bound if the counts fit clearly better without learning, the errors
    1, 2 or 7 days apart are correlated by over 0.2, over 10% of the counts are wild, the noise
    exceeds 30%, the fitted traffic is 10% off, the filter fails on most days, or the counts are not
    within a factor of 3 of the network's flows.

    Examples
    --------
    >>> import pandas as pd
    >>> import routelearn as rl
    >>> game = rl.load("braess")
    >>> run = rl.simulate(game, rate=0.1, days=200, keep=200, demand_noise=0.1)
    >>> counts = pd.DataFrame(run.flows, columns=game.network.link_ids).stack()
    >>> counts = counts.rename_axis(["day", "link_id"]).reset_index(name="flow")
    >>> round(rl.fit(game, counts).rate, 3)
    0.1
    """
    model = _checked(Model.with_events(game, rule, **options))
    series = Series(model.game.shown, counts, bool(model.changes))
    asked = dict(zip(SETTINGS, (memory_loss, habit), strict=True))
    known = dict(zip(SETTINGS, (model.forgets, model.populations[0].rule.habit), strict=True))
    settings = [name for name in SETTINGS if asked[name]]
    known["memory_loss"] = known["memory_loss"] or not model.members[0].declared.additive
    open_ = [name for name in SETTINGS if asked[name] is None and not known[name]]
    critical = stability(model.replace(changes=None)).critical_rate
    equilibrium = best_equilibrium(model.tolled, model.gap)
    usual = equilibrium.flow[series.counted].sum()
    level = float(series.typical.sum() / usual) if usual > 0 else 1.0
    if reason := _why_not(series, level, model):
        return replace(_unfitted(model, series, critical), reason=reason)

    scale = critical or model.game.demand.total / equilibrium.total_cost
    level = 1.0 if abs(level - 1) < 2 * _SAME_LEVEL else level
    found = _unfitted(model, series, critical)
    space_with = partial(StateSpace, model, series, scale, level)
    candidates = with_learning(space_with(settings))
    # A jump matters only if the model cannot make it without wrong costs or biased counters.
    # After an empty network, routes come into use by jumps of their own for hundreds of days.
    if misfits(candidates[0]) and not begins_empty(candidates[0].space):
        known_days = [day - series.first for day in in_force(model.changes) if day]
        if jump := find_break(candidates[0].space.series, known_days):
            day = int(series.days[0]) + jump.day
            refit = partial(fit, model, memory_loss=memory_loss, habit=habit)
            return _before(found, counts, day, jump.link, refit)
    chosen = (model_choice := choose_model(candidates, space_with, open_)).chosen
    if not np.isfinite(chosen.best.value):
        return replace(found, reason="The model cannot follow them at any rate.")
    no_learning = without_learning(chosen.space, chosen.best)
    found = replace(found, evidence=chosen.best.value - no_learning.value)
    found = replace(found, allows_for_habit=model_choice.with_habit is not None)
    return _judged(found, model_choice, no_learning)


def _before(
    found: Fit, counts: "pd.DataFrame", day: int, link: int, refit: Callable[["pd.DataFrame"], Fit]
) -> Fit:
    """The fit of the days before the counts on that `link` jump, on about that `day`."""
    earlier = counts[counts["day"] < day - _DAYS_BEFORE_JUMP]
    if earlier["day"].nunique() >= FEWEST_DAYS:
        found = refit(earlier)
    else:
        found = replace(found, reason="Too few days come before a jump.")
    if found.jump_day is not None:
        return found
    return replace(found, jump_day=day, jump_link=found.game.network.link_ids[link])


def _judged(found: Fit, model_choice: ModelChoice, no_learning: Point) -> Fit:
    chosen, end = model_choice.chosen, model_choice.interval_end
    space, settings = chosen.space, [name for name in SETTINGS if name in chosen.free]

    best, series = chosen.best, space.series
    gain, (parameters, model, _, track, _) = best.value - no_learning.value, best.details
    found = _described(found, series, best if gain > -_CLEAR_LOSS else no_learning)
    if gain <= -_CLEAR_LOSS:
        return replace(
            found, reason="The flows are at rest but for noise, or fit better without learning."
        )
    if pattern := _pattern(series, track, float(parameters.count_noise)):
        return replace(found, reason=f"The model does not describe them: {pattern}.")
    high = end("rate", +1)
    if gain < _CLEAR_GAIN:
        reason = "The flows are at rest but for noise, or vary in ways that need no learning."
    elif high > _WIDEST_INTERVAL * (low := end("rate", -1)):
        reason = f"Rates that differ by a factor of {_WIDEST_INTERVAL:g} fit about equally well."
    else:
        reason, noise = None, cost_noise(model, parameters)
        found = replace(found, rate=float(parameters.rate), interval=(low, high), cost_noise=noise)
        for name in settings:
            ends = end(name, -1), end(name, +1)
            fields: dict[str, Any] = {
                name: model_choice.value(best.at, name),
                f"{name}_interval": ends,
            }
            found = replace(found, **fields)
    level = float(track.level[0])
    if abs(level) > max(_SAME_LEVEL, 3 * np.sqrt(abs(track.level_variance[0]))):
        found = replace(found, demand_level=float(np.exp(level)))
    if found.demand_level != 1 or (settings and not reason):
        model = varied(space.model if reason else model, "demand_scale", found.demand_level)
        found = replace(found, critical_rate=stability(model.replace(changes=None)).critical_rate)
    return replace(found, reason=reason, upper_bound=high if reason and high < np.inf else None)


def _checked(model: Model) -> Model:
    rule = model.populations[0].rule
    if len(model.populations) > 1 or model.populations[0].relative_rate != 1:
        raise InputError("A fit takes one population: give it one rule.")
    declared = model.members[0].declared
    if declared.form is not SHANNON or not declared.side_by_side or vars(rule).get("optimism"):
        raise InputError(
            f"A fit takes Hedge without optimism, Logit, MWU, REP or Gawron, and not {rule!r}: its "
            "filter follows one logit score for each route, in eight compiled runs at once."
        )
    if model.random or model.start is not None or model.populations[0].start is not None:
        raise InputError(
            "A fit estimates the noise and the first day's state itself; give it no noise, "
            "demand_noise, travellers or start."
        )
    if model.tolls.reacts:
        raise InputError(f"A fit takes no toll with a memory, such as {model.tolls!r}.")
    if not model.schedule.constant or model.routes == "growing":
        raise InputError("A fit takes a constant rate, and a route set that does not grow.")
    if model.changes and not model.choice_sets.whole:
        raise InputError("With dated changes a fit needs all routes; leave the route set at auto.")
    if model.routes == "auto" and simple_routes(model.game, _FEW_ROUTES):
        return model.replace(routes="all")
    if model.routes == "auto" and not declared.additive:
        return _checked(model.replace(routes="equilibrium"))
    return model


def _why_not(series: Series, level: float, model: Model) -> str | None:
    """What rules out a fit from the outset."""
    if not len(series.links):
        return "The flows are at rest: no count ever changes."
    if not 1 / _FURTHEST_LEVEL < level < _FURTHEST_LEVEL:
        return (
            f"They are {level:.3g} times the network's flows at equilibrium. Give them for the "
            "same period as the demand, or scale that with --demand-scale."
        )
    return stability(model.replace(rule=Hedge(), changes=None)).reason


def _unfitted(model: Model, series: Series, critical: float | None) -> Fit:
    means = np.tile(np.nanmean(series.table, axis=0), (len(series.days), 1))
    return Fit(model.game.shown, series.days, series.counted, series.table, means, critical)


def _described(found: Fit, series: Series, point: Point) -> Fit:
    parameters, track = point.details.parameters, point.details.track
    demand = np.exp(track.demand[series.rows, :1].clip(-10, 10))
    fitted = found.fitted * np.where(np.nanstd(found.counts, axis=0) > 0, demand / demand.mean(), 1)
    fitted[:, series.used] = series.floor * np.sinh(track.fitted[series.rows, :, 0].clip(0, 100))
    noise, demand_noise = float(parameters.count_noise), float(parameters.demand_noise)
    return replace(found, fitted=fitted, noise=noise, demand_noise=demand_noise)


def _pattern(series: Series, track: Track, noise: float) -> str | None:
    """What in the errors of the predictions is not noise, if anything."""
    if noise > _MOST_NOISE:
        return f"they scatter by {noise:.0%} around it"
    bias = np.average(track.biases[:, 0], weights=series.typical[series.used])
    if abs(bias) > _MOST_COMMON_BIAS:
        return f"it needs {np.exp(-bias):.2g} times the traffic that was counted"
    if np.mean(track.rounds >= MOST_ROUNDS) > _MOST_UNSETTLED:
        return "the flows jump between routes too abruptly to be followed"
    errors, present = track.error[..., 0] / np.sqrt(track.variance[..., 0]), series.present
    if (wild := np.sum(abs(errors) > OUTLIER) / present.sum()) > _MOST_OUTLIERS:
        return f"{wild:.0%} are far from their prediction"
    errors = errors.clip(-3, 3)
    for lag in (1, 2, 7):
        pairs = max(np.sum(present[lag:] * present[:-lag]), 1.0)
        correlation = np.sum(errors[lag:] * errors[:-lag]) / pairs
        if abs(correlation) > max(_MOST_CORRELATION, SIGNIFICANT / np.sqrt(pairs)):
            apart = f"{lag} day{'s' * (lag > 1)} apart"
            return f"its errors {apart} have a correlation of {correlation:.2f}"
    return None
