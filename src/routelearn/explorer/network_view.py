"""A network: set the rate, demand, rule and tolls, and watch the days on the map."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.events import Tap
from bokeh.layouts import column
from bokeh.models import ColumnDataSource, Div, Select, Slider, Span, Toggle
from bokeh.transform import linear_cmap

import routelearn as rl
from routelearn.explorer.parts import Background, plot, side_by_side
from routelearn.plots.style import BLUE, GREY, RED

_RULES: dict[str, Callable[[], rl.Rule]] = {
    "Hedge": rl.Hedge,
    "Hedge, memory loss 0.1": partial(rl.Hedge, memory_loss=0.1),
    "Optimistic Hedge": partial(rl.Hedge, optimism=1),
    "Tsallis 0.5": partial(rl.FoReL, "tsallis:0.5"),
    "Log-barrier": partial(rl.FoReL, "log-barrier"),
    "REP": rl.REP,
}
_TOLLS: dict[str, Any] = {
    "none": None,
    "optimal": rl.OptimalTolls(),
    "marginal": rl.MarginalTolls(),
    "stabilizing": rl.StabilizingTolls(),
}
_DAYS = 600
_MILLISECONDS_PER_DAY = 250
_COLOURS = [BLUE, "#5585bf", "#8ba9cf", "#b4b9c0", "#d99a96", "#d2665f", RED]


class NetworkView:
    """The controls, the map and one link's history."""

    def __init__(self, document: Document, game: rl.RoutingGame) -> None:
        self._document, self._game = document, game
        self._scaled = lru_cache(1)(game.with_demand_scale)
        self._work = Background(document, "run-status")
        self._rate = Slider(
            title=f"Rate (per {game.cost_unit})",
            start=0,
            end=1,
            value=1,
            format="0.0[0000]",
            disabled=True,
            css_classes=["rate"],
        )
        self._demand = Slider(title="Demand scale", start=0.25, end=2, value=1, step=0.05)
        self._rule = Select(title="Rule", options=list(_RULES), value="Hedge", css_classes=["rule"])
        self._tolls = Select(
            title="Tolls", options=list(_TOLLS), value="none", css_classes=["tolls"]
        )
        self._day = Slider(
            title="Day", start=0, end=_DAYS - 1, value=_DAYS // 2, css_classes=["day"]
        )
        play = Toggle(label="Play the days")
        self._caption = Div(render_as_text=True, disable_math=True, css_classes=["link-name"])
        self._links = ColumnDataSource({"xs": [], "ys": [], "width": [], "swing": []})
        self._chosen, self._history = (ColumnDataSource({"x": [], "y": []}) for _ in range(2))
        self._today = Span(dimension="height", line_color=GREY)
        self._paths, self._flows, self._link = np.empty((0, 4, 2)), np.empty((0, 0)), -1
        self._timer: Any = None
        self.layout = column(
            Div(text=game.summary(), render_as_text=True, disable_math=True),
            side_by_side(220, self._rate, self._demand, self._rule, self._tolls),
            self._work.status,
            side_by_side(340, self._map_plot(), column(self._caption, self._history_plot())),
            side_by_side(220, play, self._day),
            sizing_mode="stretch_width",
        )
        for slider in (self._rate, self._demand):
            slider.on_change("value_throttled", lambda _, __, ___: self._simulate())
        for choice in (self._rule, self._tolls):
            choice.on_change("value", lambda _, __, ___: self._simulate())
        self._day.on_change("value", lambda _, __, ___: self._show_day())
        play.on_change("active", lambda _, __, playing: self._play(playing))
        self._simulate()

    def _map_plot(self) -> Any:
        title = "Red: above the link's mean flow. Blue: below."
        tools = {"tools": "pan,wheel_zoom,reset", "toolbar_location": "below"}
        plan = plot("map", 460, match_aspect=True, title=title, **tools)
        plan.axis.visible = plan.grid.visible = False
        plan.title.text_font_style = "normal"
        plan.line(source=self._chosen, color="#ffd84d", line_width=14, line_cap="round")
        colour = linear_cmap("swing", _COLOURS, -1, 1)
        plan.multi_line(source=self._links, line_width="width", line_color=colour)
        plan.on_event(Tap, self._clicked)
        return plan

    def _history_plot(self) -> Any:
        history = plot("history", 400, x_axis_label="day", y_axis_label="flow (trips)")
        history.scatter(source=self._history, color=BLUE, size=3)
        history.y_range.start = 0
        history.add_layout(self._today)
        return history

    def _simulate(self) -> None:
        scale, rule, tolls = self._demand.value, self._rule.value, _TOLLS[self._tolls.value]
        chosen = None if self._rate.disabled else self._rate.value

        def work() -> tuple[rl.Run, rl.Stability, np.ndarray]:
            game = self._scaled(scale)
            rate = chosen or 1.3 * (rl.stability(game).critical_rate or 1.0)
            options: dict[str, Any] = {"tolls": tolls and tolls.for_rate(rate)}
            limit = rl.stability(game, _RULES[rule](), **options)
            options |= {"start": "equilibrium", "keep": "all", "regret_by_pair": False}
            run = rl.simulate(game, _RULES[rule](), rate=rate, days=_DAYS, **options)
            return (
                run,
                limit,
                self._paths if len(self._paths) else rl.plots.link_paths(game.network),
            )

        self._work.request(work, self._show_run)

    def _show_run(self, result: tuple[rl.Run, rl.Stability, np.ndarray]) -> str:
        run, limit, self._paths = result
        self._flows, self._mean = run.flows, run.flows[_DAYS // 2 :].mean(axis=0)
        # Colours saturate at half the largest swing, but a run at rest stays grey.
        self._swing = max(np.abs(run.flows - self._mean).max() / 2, 0.01 * self._mean.max())
        if self._rate.disabled:
            step = run.rate / 65
            self._rate.update(start=step, end=250 * step, step=step, value=run.rate, disabled=False)
            xs, ys = self._paths.transpose(2, 0, 1).tolist()
            self._links.data = {
                "xs": xs,
                "ys": ys,
                "width": 0 * self._mean,
                "swing": 0 * self._mean,
            }
            self._link = int((self._mean if limit.weights is None else limit.weights).argmax())
        self._show_link()
        self._show_day()
        critical = f"{limit.critical_rate:.4g}" if limit.critical_rate else "none"
        return f"At rate {run.rate:.4g}: {run.verdict()}. Critical rate: {critical}."

    def _show_day(self) -> None:
        if len(self._flows):
            flow = self._flows[int(self._day.value)]
            thickest = np.clip(90 / np.sqrt(len(flow)), 2, 8)
            width = thickest * (0.1 + flow / self._mean.max())
            self._links.data.update(width=width, swing=(flow - self._mean) / self._swing)
            self._today.location = self._day.value

    def _show_link(self) -> None:
        self._chosen.data = dict(zip("xy", self._paths[self._link].T, strict=True))
        self._history.data = {"x": np.arange(_DAYS), "y": self._flows[:, self._link]}
        name = self._game.network.describe_link(self._link)
        self._caption.text = f"The history of {name}. Click another on the map."

    def _clicked(self, event: Any) -> None:
        if len(self._paths):
            start, along = self._paths[:, 1], self._paths[:, 2] - self._paths[:, 1]
            offset = np.array([event.x, event.y]) - start
            part = np.sum(offset * along, axis=1) / np.maximum(np.sum(along**2, axis=1), 1e-300)
            distance = np.linalg.norm(offset - part.clip(0, 1)[:, None] * along, axis=1)
            self._link = int(np.nanargmin(distance))
            self._show_link()

    def _play(self, playing: bool) -> None:
        def next_day() -> None:
            self._day.value = (self._day.value + 1) % _DAYS

        if playing:
            self._timer = self._document.add_periodic_callback(next_day, _MILLISECONDS_PER_DAY)
        elif self._timer is not None:
            self._document.remove_periodic_callback(self._timer)
