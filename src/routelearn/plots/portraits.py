"""The shape of a run's attractor, and the part that each population has in it."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from routelearn.dynamics.model import Model
from routelearn.equilibrium.choice_sets import few_routes
from routelearn.errors import InputError
from routelearn.game.game import RoutingGame
from routelearn.game.labels import link_label
from routelearn.numerics.arrays import Floats, Ints
from routelearn.plots.runs import shown_days
from routelearn.plots.style import BLUE, GREY, GivenAxes, legend_below, literal, panels
from routelearn.simulation.run import Run
from routelearn.simulation.shares import member_names
from routelearn.studies.attractors import Attractor

# A link whose motion is another's to within this part adds no second dimension to a portrait.
_SAME_MOTION = 1e-6
_CORNERS = np.array([(0, 0), (1, 0), (0.5, np.sqrt(3) / 2)])


def phase_figure(run: Run, links: Sequence[Hashable] | None = None, ax: GivenAxes = None) -> Figure:
    """A phase portrait: one link's flow against another's, with a point for each kept day.

    Parameters
    ----------
    run
        From `simulate`. Its `keep` sets the number of points.
    links
        The ids of two links; or of one, whose flow is drawn against that of the day before. By
        default the link that moves most, and the one that moves most independently of it, if any.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    _require_days(run)
    columns = _liveliest_two(run.flows) if links is None else _columns(run, links)
    if len(columns) not in (1, 2):
        raise InputError(f"A phase portrait shows one link or two, not {len(columns)}.")
    figure, (axes,) = panels(ax, (5.6, 5.4))
    flows, names = run.flows[:, columns], [_name(run.game, run.links[column]) for column in columns]
    if len(columns) == 1:
        flows, names = np.c_[flows[:-1], flows[1:]], [names[0], f"{names[0]}, the next day"]
    _scatter(axes, flows, color=BLUE)
    # Without a least range, rounding at rest would look like an attractor.
    axes.update_datalim(np.outer((1 - _SAME_MOTION, 1 + _SAME_MOTION), flows.mean(axis=0)))
    axes.set(xlabel=f"trips on {names[0]}", ylabel=f"trips on {names[1]}", title=_title(run))
    return figure


def simplex_figure(run: Run, ax: GivenAxes = None) -> Figure:
    """The shares of three routes as a point in a triangle, for each kept day.

    Parameters
    ----------
    run
        From `simulate`, on a game with one pair and three routes. With ``shares=True`` each
        population has its own colour.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    _require_days(run)
    routes, ids = three_routes(run.model), [run.game.network.link_ids[link] for link in run.links]
    uses = np.array([[link in route for route in routes] for link in ids], float)
    if np.linalg.matrix_rank(uses) < len(routes):
        raise InputError("The links that this run kept do not tell its routes apart. Keep all.")
    figure, (axes,) = panels(ax, (6, 5.8))
    axes.fill(*_CORNERS.T, facecolor="none", edgecolor=GREY)
    history = run.flows[:, None] if run.link_shares is None else run.link_shares
    names = member_names(run.model) if history.shape[1] > 1 else [None]
    for index, name in enumerate(names):
        trips = np.linalg.lstsq(uses, history[:, index].T)[0].T
        points = trips / trips.sum(axis=1, keepdims=True) @ _CORNERS
        _scatter(axes, points, color=f"C{index}" if name else BLUE, label=name and literal(name))
    for route, corner, side in zip(routes, _CORNERS, ("left", "right", "center"), strict=True):
        label = literal(f"all on link{'s' * (len(route) > 1)} {', '.join(map(str, route))}"[:40])
        rise = 8 if corner[1] else -16
        axes.annotate(label, corner, (0, rise), textcoords="offset points", ha=side)
    axes.set(aspect="equal", xlim=(-0.03, 1.03), ylim=(-0.07, 0.95), title=_title(run))
    axes.set_axis_off()
    if len(names) > 1:
        legend_below(axes, ncols=3, borderaxespad=0, markerscale=2)
    return figure


def shares_figure(run: Run, link: Hashable | None = None, ax: GivenAxes = None) -> Figure:
    """The share of each population's trips that uses one link, over 30 days.

    Parameters
    ----------
    run
        From `simulate` with ``shares=True``.
    link
        The link's id. By default that on which a population's share moves most.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    if run.link_shares is None:
        raise InputError("This run has no history of shares. Simulate with shares=True (--shares).")
    _require_days(run)
    rows = shown_days(run)
    shares = run.link_shares[rows]
    column = shares.std(axis=0).max(axis=0).argmax() if link is None else _columns(run, [link])[0]
    figure, (axes,) = panels(ax, (7, 4.4))
    for name, series in zip(member_names(run.model), shares[..., column].T, strict=True):
        axes.plot(run.kept_days[rows], series, ".-", linewidth=0.9, label=literal(name))
    axes.set(
        xlabel="day", ylabel=f"share on {_name(run.game, run.links[column])}", ylim=(-0.03, 1.03)
    )
    axes.set_title(_title(run))
    legend_below(axes, ncols=3)
    return figure


def basins_figure(attractors: Sequence[Attractor], ax: GivenAxes = None) -> Figure:
    """Each start's flows on two links as a ring, in the colour of the attractor that it leads to.

    Parameters
    ----------
    attractors
        From `attractors`.
    ax
        A Matplotlib Axes to draw on. By default a new figure.

    Returns
    -------
    Figure
    """
    (figure, (axes,)), game = panels(ax, (6.4, 6.2)), attractors[0].game
    columns = _liveliest_two(np.vstack([found.first_flows for found in attractors]))
    for index, found in enumerate(attractors):
        starts, end = found.first_flows[:, columns], found.flows[:, columns]
        if len(columns) == 1:
            starts, end = (np.c_[flows, np.full(len(flows), index + 1)] for flows in (starts, end))
        outcome = f"period {found.period}" if found.period else found.outcome
        axes.plot(*starts.T, "o", color=f"C{index}", fillstyle="none", markersize=5)
        _scatter(axes, end, color=f"C{index}", label=f"{outcome} ({found.share:.0%})")
    names = [f"trips on {_name(game, attractors[0].links[column])}" for column in columns]
    axes.set(xlabel=names[0], ylabel=[*names, "attractor"][1])
    axes.set_title(f"{literal(game.name)}: starts (rings), and where they end (dots)")
    legend_below(axes, ncols=3)
    return figure


def _require_days(run: Run) -> None:
    if len(run.flows) < 2 or not run.flows.size:
        raise InputError("This figure needs the flows of two days or more. Keep more (--keep).")


def _columns(run: Run, links: Sequence[Hashable]) -> Ints:
    network, kept = run.game.network, run.links.tolist()
    positions = network.find_links(links)
    for link in (link for link in positions if link not in kept):
        raise InputError(f"The run did not keep {network.describe_link(link)}.")
    return np.array([kept.index(link) for link in positions], int)


def _liveliest_two(flows: Floats) -> Ints:
    motion = flows - flows.mean(axis=0)
    first = motion.std(axis=0).argmax()
    along = motion[:, [first]]
    apart = (motion - along @ np.linalg.lstsq(along, motion)[0]).std(axis=0)
    return np.array([first, apart.argmax()][: 1 + int(apart.max() > _SAME_MOTION * along.std())])


def three_routes(model: Model) -> list[list[Hashable]]:
    """The link ids of each of the `model`'s routes, if they fit a simplex."""
    game = model.game
    if len(game.layers) > 1 or len(game.demand) > 1:
        raise InputError("The simplex is for one pair and one class. Draw a phase portrait.")
    sets = model.choice_sets
    listed = few_routes(game, 3) if sets.whole or sets.spec == "growing" else None
    (routes,) = (listed or sets.listed(0)).by_pair().values()
    if len(routes) != 3:
        count = "more" if len(routes) > 3 else len(routes)
        raise InputError(f"The simplex is for three routes, not {count}. Draw a phase portrait.")
    return routes


def _scatter(axes: Axes, points: Floats, **style: str | None) -> None:
    distinct = len(np.unique(points.round(4), axis=0))
    size = float(np.clip(120 / np.sqrt(distinct), 1.5, 10))
    axes.plot(*points.T, ".", markersize=size, markeredgewidth=0, **style)  # type: ignore[arg-type]


def _name(game: RoutingGame, link: int) -> str:
    return literal(link_label(game.network, link)[:60])


def _title(run: Run) -> str:
    return f"{literal(run.game.name)} at rate {run.rate:.4g}: {run.outcome}"
