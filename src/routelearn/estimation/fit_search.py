"""The search for the parameters: from many short segments to as few as the data allow."""

from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from routelearn.estimation.shooting import Reduced, Segment
from routelearn.numerics.arrays import Floats
from routelearn.runtime.progress import report_progress

FIRST_LENGTH = 5

# From a much lower rate the search cannot climb, since such a rate moves nothing at all.
_FIRST_MULTIPLES = (0.7, 1.3, 2.2, 4.0)
_RESCUES, _JOININGS, _PROBINGS = 8, 4, 4
# Probes lie this many standard errors from the estimate.
_PROBED = 4.0
# With a standard error of ln(rate) above this there is no estimate to check.
_HOPELESS = 0.25
_LONGEST_GAP = 7
_LARGEST_STEP = 0.2
# A segment whose variance is above this many times the usual one has not been matched.
_MATCHED = 1.4


class Estimate(NamedTuple):
    """The parameters, their covariance, and the variance of the counts on matched segments."""

    parameters: Floats
    covariance: Floats
    variance: float
    freedom: float
    segments: list[Segment]


def search(segments: list[Segment], scale: float, count: int) -> Estimate:
    """Estimate `count` parameters, trying rates around `scale` first."""
    segments, parameters = _first_guess(segments, scale, count)
    for done in range(_RESCUES):
        report_progress("Fit", done, _RESCUES + _JOININGS)
        before = sum(np.log(segment.misfit + 1e-12) for segment in segments)
        segments, parameters = _settled(_rescued(segments, parameters), parameters)
        if sum(np.log(segment.misfit + 1e-12) for segment in segments) > before - 0.2:
            break
    for done in range(_RESCUES, _RESCUES + _JOININGS):
        report_progress("Fit", done, _RESCUES + _JOININGS)
        segments, parameters = _settled(_joined(segments, parameters), parameters)
    for _ in range(_PROBINGS):
        estimate = _estimate(segments, parameters)
        if not estimate.covariance[0, 0] < _HOPELESS**2:
            break
        # Curvature can flatter a fit that has many unknowns, so go and look on either side.
        rise, segments, parameters = min(
            (_probe(estimate, side) for side in (-1, 1)), key=itemgetter(0)
        )
        flattery = _PROBED**2 / max(rise, 1e-9)
        estimate = estimate._replace(covariance=estimate.covariance * max(flattery, 1.0))
        if rise > _PROBED:
            break
        segments, parameters = _settled(segments, parameters)
    report_progress("Fit", 1, 1)
    return estimate


def _estimate(segments: list[Segment], parameters: Floats) -> Estimate:
    parts = [segment.reduced(parameters) for segment in segments]
    information, gradients = _pooled(parts)
    covariance = np.full_like(information, np.inf)
    if np.linalg.eigvalsh(information)[0] > 0:
        covariance[:] = np.linalg.inv(information)
        # Where the segments disagree by more than their errors, the model is only approximate.
        disagreement = sum(gradient @ covariance @ gradient for gradient in gradients)
        covariance *= max(1.0, disagreement / len(parameters))
    variances, usual = _variances(parts)
    matched = [part for part, own in zip(parts, variances, strict=True) if own <= _MATCHED * usual]
    freedom = sum(part.freedom for part in matched) - len(parameters)
    variance = sum(part.misfit for part in matched) / max(freedom, 1.0)
    return Estimate(parameters, covariance, variance, freedom, segments)


def _probe(estimate: Estimate, side: int) -> tuple[float, list[Segment], Floats]:
    """The rise of χ² at a rate to one side, and the segments and parameters there."""
    segments, parameters, covariance = estimate.segments, estimate.parameters, estimate.covariance
    parts = first = [segment.reduced(parameters) for segment in segments]
    for _ in range(2):
        moved = parameters + side * _PROBED / 2 * covariance[0] / np.sqrt(covariance[0, 0])
        moved[1:] = moved[1:].clip(0, 1)
        segments, parameters = _followed(segments, parts, moved, moved - parameters), moved
        parts = [segment.reduced(parameters) for segment in segments]
    rises = [after.misfit - before.misfit for before, after in zip(first, parts, strict=True)]
    return float(_weights(first) @ rises), segments, parameters


def _first_guess(segments: list[Segment], scale: float, count: int) -> tuple[list[Segment], Floats]:
    """The best of a few rates over the first three days of each segment."""
    segments = [segment.improved(np.zeros(count), 6, days=1) for segment in segments]
    trials = []
    for multiple in _FIRST_MULTIPLES:
        parameters = np.r_[np.log(multiple * scale), np.zeros(count - 1)]
        own = [s.improved(parameters, 3, days=2).improved(parameters, 5, days=3) for s in segments]
        trials.append((sum(np.log(s.misfit + 1e-12) for s in own), own, parameters))
    _, segments, parameters = min(trials, key=lambda trial: trial[0])
    return [segment.improved(parameters, 6) for segment in segments], parameters


def _settled(segments: list[Segment], parameters: Floats) -> tuple[list[Segment], Floats]:
    """Gauss-Newton steps on the parameters, with each segment's scores following them."""
    for _ in range(6):
        parts = [segment.reduced(parameters) for segment in segments]
        information, gradients = _pooled(parts)
        gradient = gradients.sum(axis=0)
        step = np.linalg.lstsq(information, gradient)[0]
        loss = parameters[1:] + step[1:]
        if (loss.clip(0, 1) != loss).any():
            step[1:] = loss.clip(0, 1) - parameters[1:]
            step[0] = (gradient[0] - information[0, 1:] @ step[1:]) / information[0, 0]
        step /= max(np.abs(step).max() / _LARGEST_STEP, 1.0)
        for _ in range(3):
            followed = _followed(segments, parts, parameters + step, step)
            # A long chaotic segment can lose track of its counts in one step.
            rises = [own.misfit - part.misfit for own, part in zip(followed, parts, strict=True)]
            if _weights(parts) @ rises < _PROBED**2:
                break
            step /= 4
        else:
            break
        segments, parameters = followed, parameters + step
        if step @ information @ step < 0.1:
            break
    return segments, parameters


def _followed(
    segments: list[Segment], parts: list[Reduced], parameters: Floats, step: Floats
) -> list[Segment]:
    """The segments, matched again after a `step` that has led to `parameters`."""
    followed = []
    for segment, part in zip(segments, parts, strict=True):
        adjusted = replace(segment, scores=segment.scores + part.adjustment @ step)
        nearer = min(segment, adjusted, key=lambda own: own.track(parameters).misfit)
        followed.append(nearer.improved(parameters, 10))
    return followed


def _rescued(segments: list[Segment], parameters: Floats) -> list[Segment]:
    """Start each segment that is poorly matched afresh: from its neighbours, and less sharply."""
    segments, last = list(segments), len(segments) - 1
    variances, _ = _variances([segment.reduced(parameters) for segment in segments])
    good = 1.3 * np.sort(variances)[len(variances) // 6]
    forwards, backwards = (
        [(n + 1, n) for n in range(last)],
        [(n - 1, n) for n in range(last, 0, -1)],
    )
    for index, source in forwards + backwards + [(n, n) for n in range(last + 1)]:
        present = segments[index]
        if variances[index] <= good:
            continue
        if source < index:
            scores = segments[source].track(parameters).last_scores
        elif source > index:
            scores = (
                segments[source].scores - present.track(parameters).last_scores + present.scores
            )
        else:
            scores = 0.3 * present.scores
        other = present.restarted(scores)
        for days in (1, 2, 3, FIRST_LENGTH, FIRST_LENGTH):
            other = other.improved(parameters, 5, days)
        if other.misfit < present.misfit:
            variances[index] *= other.misfit / present.misfit
            segments[index] = other
    return segments


def _joined(segments: list[Segment], parameters: Floats) -> list[Segment]:
    """Join neighbours in twos, where one orbit matches both as well as two did."""
    parts = [segment.reduced(parameters) for segment in segments]
    variances, usual = _variances(parts)
    result, index = [], 0
    while index < len(segments):
        first, *rest = segments[index : index + 2]
        result.append(first)
        index += 1
        if not rest or variances[index - 1 : index + 1].max() > _MATCHED * usual:
            continue
        if rest[0].first_day - first.first_day - len(first.counts) > _LONGEST_GAP:
            continue
        both = first.joined(rest[0])
        for days in np.linspace(len(first.counts), len(both.counts), 4)[1:]:
            both = both.improved(parameters, 6, round(days))
        whole, apart = both.reduced(parameters), parts[index - 1 : index + 1]
        gained = whole.freedom - sum(part.freedom for part in apart)
        if whole.misfit - sum(part.misfit for part in apart) <= usual * (2 * max(gained, 0) + 10):
            result[-1] = both
            index += 1
    return result


def _variances(parts: list[Reduced]) -> tuple[Floats, float]:
    """The variance of each segment's counts around its orbit, and the usual one."""
    misfit, freedom = np.array([(part.misfit, max(part.freedom, 0.5)) for part in parts]).T
    order = np.argsort(misfit / freedom)
    # A local minimum or a shock can only raise a variance, so the usual one is among the lower.
    typical = order[np.searchsorted(np.cumsum(freedom[order]), 0.35 * freedom.sum())]
    usual = max(misfit[typical] / freedom[typical], 1e-10)
    return (misfit + 10 * usual) / (freedom + 10), usual


def _weights(parts: list[Reduced]) -> Floats:
    """One over each segment's variance, and less still for one that is not matched."""
    variances, usual = _variances(parts)
    return np.minimum(_MATCHED * usual / variances, 1) ** 2 / np.maximum(variances, usual)


def _pooled(parts: list[Reduced]) -> tuple[Floats, Floats]:
    """The information on the parameters, and each segment's weighted gradient."""
    weights = _weights(parts)
    information = np.einsum("s,spq->pq", weights, [part.information for part in parts])
    return information, weights[:, None] * [part.gradient for part in parts]
