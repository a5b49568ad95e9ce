"""A network: set the rate, demand, rule and tolls, close a link, and watch the days on the map."""

from functools import partial
from typing import Any

import numpy as np
from bokeh.document import Document
from bokeh.layouts import column
from bokeh.models import BoxAnnotation, Button, ColumnDataSource, Range1d, Slider, Span

import routelearn as rl
from routelearn.explorer.form import Form
from routelearn.explorer.network_map import NetworkMap
from routelearn.explorer.network_runs import (
    DAYS,
    FIRST_CLOSED_DAY,
    LAST_CLOSED_DAY,
    LOGIT,
    RULES,
    TOLLS,
    Result,
    Runs,
    Source,
)
from routelearn.explorer.parts import Background, empty, note, plot, side_by_side, steady, words
from routelearn.explorer.takeaway import Takeaway
from routelearn.plots.style import BLUE, GREY

_MILLISECONDS_PER_DAY = 250
_SHOWS, _CLOSES = "shows its history", "closes it"
# The rate's slider reaches this many times the critical rate.
_REACH = 4
_LEAST_SHOWN_DAYS = 100
_EXPLANATION = (
    "The rate is how strongly travellers react to a difference in cost. Above the critical rate, "
    "traffic no longer settles. Hedge travellers add up all past costs. Logit travellers keep a "
    "running mean, in which the smoothing is the weight of the latest day. Habit is the part who "
    "keep yesterday's route."
)


class NetworkView:
    """The controls, the map and one link's history."""

    def __init__(self, document: Document, source: Source) -> None:
        game = source.game
        self._document, self._network, self._runs = document, game.network, Runs(source)
        self._form = form = Form(document, self._changed)
        self._work = Background(document, "run-status", self._clear)
        self._map = NetworkMap(game.network, self._clicked)
        self._result: Result | None = None
        self._usual, self._swing = np.empty(0), 1.0
        self._timer: Any = None
        self._play_next = False
        self._day = Slider(title="Day", start=0, end=DAYS - 1, value=DAYS // 2, css_classes=["day"])
        self._day.on_change("value", lambda _, __, ___: self._show_day())
        self._play = Button(label="Play", css_classes=["play"], align="end")
        self._play.on_click(lambda _: self._set_playing(self._timer is None))
        self._reopen = Button(label="Reopen the link", align="end")
        self._reopen.on_click(lambda _: self._close(""))
        self._smoothing = form.slider("smoothing", "Smoothing", "0.5", (0.01, 1, 0.01), live=False)
        self._caption = words("link-name")
        self._history = ColumnDataSource({"x": [], "y": []})
        self._takeaway = Takeaway(self._history, "flow")
        self._shown_days, self._shown_flows = Range1d(0, DAYS), Range1d(0, 1)
        self._today = Span(dimension="height", line_color=GREY)
        self._closure = BoxAnnotation(
            left=FIRST_CLOSED_DAY - 0.5, right=LAST_CLOSED_DAY + 0.5, fill_color=GREY, visible=False
        )
        legend = note("Red: above the usual flow. Blue: below. Dashed: closed. Yellow: shown.")
        self.layout = column(
            words("summary", game.summary()),
            note(_EXPLANATION),
            side_by_side(
                150,
                form.choice("rule", "Rule", RULES),
                form.choice("tolls", "Tolls", TOLLS),
                form.choice("click", "A click on a link", [_SHOWS, _CLOSES]),
                form.text("link", "Shown link (id)"),
                form.text("closed", "Closed link (id)"),
                self._reopen,
            ),
            side_by_side(
                150,
                form.slider(
                    "rate", f"Rate (per {game.cost_unit})", "", (0.01, 4, 0.01), live=False
                ),
                form.slider("demand", "Demand scale", "1", (0.25, 2, 0.05), live=False),
                form.slider("habit", "Habit", "0", (0, 0.95, 0.05), live=False),
                self._smoothing,
            ),
            steady(4, self._work.status),
            side_by_side(150, self._play, self._day),
            side_by_side(
                340, column(legend, self._map.plot), column(self._caption, self._history_plot())
            ),
            self._takeaway.layout,
            sizing_mode="stretch_width",
        )

    def refresh(self) -> None:
        """Run what the settings say."""
        self._smoothing.visible = self._form["rule"] == LOGIT
        self._reopen.disabled = not self._form["closed"]
        self._work.request(partial(self._runs.result, self._form.values()), self._show_run)

    def _history_plot(self) -> Any:
        labels = {"x_axis_label": "day", "y_axis_label": "flow (trips)"}
        history = plot(
            "history", 430, x_range=self._shown_days, y_range=self._shown_flows, **labels
        )
        history.scatter(source=self._history, color=BLUE, size=4)
        history.add_layout(self._today)
        history.add_layout(self._closure)
        return history

    def _changed(self, name: str) -> None:
        if name == "link":
            self._show_link()
        elif name == "closed":
            self._close(self._form["closed"])
        elif name != "click":
            self.refresh()

    def _clicked(self, link: int) -> None:
        link_id = str(self._network.link_ids[link])
        if self._form["click"] == _CLOSES:
            self._close("" if link_id == self._form["closed"] else link_id)
        else:
            self._form.set(link=link_id)
            self._show_link()

    def _close(self, link_id: str) -> None:
        """Close that link in place of any other, and play the days. No id closes none."""
        try:
            if link_id:
                self._runs.position(link_id)
        except rl.InputError as error:
            closed = self._result and self._result.closed
            self._form.set(closed="" if closed is None else str(self._network.link_ids[closed]))
            self._caption.text = f"Nothing was changed. {error}"
            return
        self._form.set(closed=link_id, link=link_id or self._form["link"])
        self._play_next = bool(link_id)
        self._set_playing(False)
        self.refresh()

    def _show_run(self, result: Result) -> str:
        self._result, run = result, result.run
        self._map.lay_out()
        self._takeaway.show(*result.program)
        self._form.set(rate=self._form["rate"] or f"{run.rate:g}")
        high = _REACH * result.usual_rate
        self._form.span("rate", high / 1000, high)
        last_shown = DAYS
        if run.disruption:
            self._usual = run.disruption.rest_flow
            telling = run.flows[FIRST_CLOSED_DAY : LAST_CLOSED_DAY + 1]
            if (recovery := run.disruption.recovery_days) is not None:
                last_shown = min(max(LAST_CLOSED_DAY + 2 * recovery, _LEAST_SHOWN_DAYS), DAYS)
        else:
            telling = run.flows[DAYS // 2 :]
            self._usual = telling.mean(axis=0)
        # Colours saturate at half the largest swing, but a run at rest stays grey.
        self._swing = max(np.abs(telling - self._usual).max() / 2, 0.01 * self._usual.max())
        self._shown_days.end, self._closure.visible = last_shown, bool(run.disruption)
        self._day.end = last_shown - 1
        if self._play_next:
            self._day.value, self._play_next = FIRST_CLOSED_DAY - 4, False
            self._set_playing(True)
        elif self._day.value >= last_shown:
            self._day.value = LAST_CLOSED_DAY
        self._show_link()
        self._show_day()
        return result.caption()

    def _show_day(self) -> None:
        if self._result:
            day = self._today.location = int(self._day.value)
            closed = self._result.closed if FIRST_CLOSED_DAY <= day <= LAST_CLOSED_DAY else None
            self._map.show(self._result.run.flows[day], self._usual, self._swing, closed)

    def _show_link(self) -> None:
        if not self._result:
            return
        weights, chosen = self._result.limit.weights, self._form["link"]
        first = int((self._usual if weights is None else weights).argmax())
        try:
            link = self._runs.position(chosen) if chosen else first
        except rl.InputError as error:
            self._caption.text = str(error)
            self._map.mark(None)
            empty(self._history)
            return
        self._map.mark(link)
        flow = self._result.run.flows[:, link]
        self._history.data = {"x": np.arange(DAYS), "y": flow}
        # The range that moves, but never so narrow that traffic at rest seems to swing.
        margin = max(0.05 * np.ptp(flow), 0.01 * flow.max(), 1e-4 * self._usual.max())
        self._shown_flows.update(start=flow.min() - margin, end=flow.max() + margin)
        which = ", the most unstable" * (link == first and weights is not None)
        self._caption.text = f"The history of {self._network.describe_link(link)}{which}."

    def _clear(self) -> None:
        self._result, self._caption.text, self._closure.visible = None, "", False
        self._set_playing(False)
        self._map.lay_out()
        self._map.clear()
        self._takeaway.show()
        empty(self._history)

    def _set_playing(self, playing: bool) -> None:
        def next_day() -> None:
            self._day.value = (self._day.value + 1) % (self._day.end + 1)

        if self._timer is not None:
            self._document.remove_periodic_callback(self._timer)
            self._timer = None
        if playing:
            self._timer = self._document.add_periodic_callback(next_day, _MILLISECONDS_PER_DAY)
        self._play.label = "Pause" if playing else "Play"
