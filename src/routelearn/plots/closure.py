"""The report of a run with events: the days, the map, the cost, the recovery and who loses."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from routelearn.dynamics.population import Population
from routelearn.errors import InputError
from routelearn.game.changes import Change, in_words
from routelearn.game.labels import route_set_label
from routelearn.game.network import Network
from routelearn.io.tables.units import SIZE
from routelearn.numerics.digits import plain
from routelearn.plots.layout import is_placed
from routelearn.plots.pages import embedded, write_page
from routelearn.plots.style import panels
from routelearn.plots.whatif import disruption_figure, draw_diversion
from routelearn.simulation.disruption import Disruption
from routelearn.simulation.run import Run

_MOST_ROWS = 10


def write_disruption(run: Run, path: str | Path) -> None:
    """Write what a run's events came to, as a page for someone who has not seen the model.

    Parameters
    ----------
    run
        From `simulate`, with changes that have days.
    path
        The page, which needs no other file.
    """
    if (found := run.disruption) is None:
        raise InputError("This run has no events. Give simulate changes that have days.")
    network, unit = run.game.network, run.game.cost_unit
    (days, (of_days,)), (diversion, (of_map,)) = panels(None, (6.5, 4.2)), panels(None, (6.5, 6))
    disruption_figure(run, of_days)
    draw_diversion(of_map, network, found)
    rules = dict.fromkeys(_rule(population) for population in run.model.populations)
    write_page(
        "closure.html",
        path,
        run=run,
        changes=[_described(change, network) for change in run.model.changes[:_MOST_ROWS]],
        findings=[*_headline(found, unit), *found.findings(unit)],
        days=embedded(days),
        map=embedded(diversion),
        placed=is_placed(network),
        periods=[
            (
                f"{period.first_day} to {period.last_day}",
                in_words(period.changes) or "no change",
                plain(period.mean_total_cost, 6),
                plain(period.baseline_total_cost, 6),
                period.outcome,
            )
            for period in found.periods
        ],
        links=_links(network, found),
        groups=_groups(run, found),
        places=_places(found),
        setting=f"Travellers learn by {' and '.join(rules)}, at the rate {run.rate:.4g} per "
        f"{unit}. Route set: {route_set_label(run.route_set)}.",
    )


def _headline(found: Disruption, unit: str) -> list[str]:
    period = found.worst_period
    if found.extra_cost is None or not period.baseline_total_cost:
        return []
    rise = period.mean_total_cost / period.baseline_total_cost - 1
    line = f"On days {period.first_day} to {period.last_day}, travel costs {abs(rise):.1%} "
    line += "more than usual." if rise >= 0 else "less than usual."
    if unit in SIZE:
        hours = found.extra_cost * SIZE[unit] / SIZE["hour"]
        line += (
            f" Over all days, {_figure(abs(hours))} hours are {'lost' if hours >= 0 else 'saved'}."
        )
    return [line]


def _rule(population: Population) -> str:
    return repr(population.rule).removesuffix("()")


def _described(change: Change, network: Network) -> str:
    text = str(change)
    if change.link is not None:
        named = network.describe_link(network.link_index[change.link])
        text = text.replace(f"link {change.link}", named, 1)
    return f"{text[0].upper()}{text[1:]}."


def _links(network: Network, found: Disruption) -> list[tuple[str, ...]]:
    usual, flow = found.rest_flow, found.worst_period.mean_flow
    order = np.argsort(-abs(flow - usual), kind="stable")[:_MOST_ROWS]
    return [
        (
            network.describe_link(link),
            *map(_figure, (usual[link], flow[link], flow[link] - usual[link])),
        )
        for link in order
    ]


def _groups(run: Run, found: Disruption) -> list[tuple[str, ...]]:
    """Each class, and below it its populations if it has several."""
    rows = []
    for name in run.game.class_names:
        own = [group for group in found.populations if group.user_class == name and group.trips]
        totals = (sum(getattr(group, field) for group in own) for field in ("trips", "extra_cost"))
        rows += [_loss(f"{name or 'everybody'}", *totals)] if own else []
        for group in own if len(own) > 1 else ():
            population = run.model.populations[group.population]
            pace = f" at {population.relative_rate:g} × the rate" * (population.relative_rate != 1)
            label = f"of these, {100 * population.share:.3g}% with {_rule(population)}{pace}"
            rows.append(_loss(label, group.trips, group.extra_cost))
    return rows


def _places(found: Disruption) -> dict[str, list[tuple[str, ...]]]:
    if not found.losses:
        return {}
    losses, tables = pd.DataFrame(found.losses), {}
    ends = {"From zone": ["origin"], "To zone": ["destination"], "Pair": ["origin", "destination"]}
    for head, keys in ends.items():
        sums = losses.groupby(keys, sort=False, as_index=False)[["trips", "extra_cost"]].sum()
        worst = sums[sums.extra_cost > 0].nlargest(_MOST_ROWS // 2, "extra_cost")
        tables[head] = [
            _loss(" to ".join(map(str, row[:-2])), *row[-2:])
            for row in worst.itertuples(index=False)
        ]
    return tables


def _loss(label: str, trips: float, extra: float) -> tuple[str, ...]:
    return label, *map(_figure, (trips, extra, extra / trips))


def _figure(value: Any) -> str:
    return f"{value:z,.0f}" if abs(value) >= 100 else plain(round(float(value), 6), 3)
