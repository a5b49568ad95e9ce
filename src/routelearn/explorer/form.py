"""A view's settings. Each is a text, which the page's address keeps so that a reload finds it."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from bokeh.document import Document
from bokeh.models import Column, CustomJS, Select, Slider, TextInput

import routelearn as rl

# Changes are gathered for a moment, since Safari refuses many new addresses in a row.
_KEEP_IN_ADDRESS = """
const kept = (window.kept ??= {address: new URL(location)})
kept.address.searchParams.set(name, cb_obj[attribute])
if (cb_obj[attribute] === "") kept.address.searchParams.delete(name)
clearTimeout(kept.timer)
kept.timer = setTimeout(() => history.replaceState(null, "", kept.address), 100)
"""
# Bokeh reports a release only at a new value, so the last one is forgotten when the field changes.
_FORGET_RELEASE = "slider.setv({value_throttled: NaN}, {silent: true, sync: false})"
_RELEASED = """
const decimals = Math.max(0, Math.ceil(-Math.log10(cb_obj.step) - 1e-9))
field.value = String(+cb_obj.value_throttled.toFixed(decimals))
"""
_SLIDER_STEPS = 1000


def kept(document: Document, name: str, model: Any, attribute: str) -> str | None:
    """Keep that `attribute` of `model` in the address, and return what the address has now."""
    arguments = {"name": name, "attribute": attribute}
    model.js_on_change(attribute, CustomJS(args=arguments, code=_KEEP_IN_ADDRESS))
    context: Any = document.session_context
    given = context.request.arguments.get(name)
    return given[-1].decode(errors="replace") if given else None


def number(name: str, text: str) -> float:
    """The finite number that `text` spells."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise rl.InputError(f"{name} is {text!r}; give a number, such as 0.5.")


def to_resolution(value: float, step: float) -> str:
    """`value`, with the decimals that tell it from one a `step` away."""
    return f"{round(value, math.ceil(-math.log10(step) - 1e-9)):.15g}"


class Form:
    """Makes controls, and calls `changed` with the name of each setting that the user changes."""

    def __init__(self, document: Document, changed: Callable[[str], object]) -> None:
        self._document, self._changed = document, changed
        self._fields: dict[str, Any] = {}
        self._sliders: dict[str, Slider] = {}
        self._quiet = False
        self._dragged: str | None = None
        self.is_typing = False
        """Whether the change that is being reported was typed."""

    def __getitem__(self, name: str) -> str:
        return self._fields[name].value.strip()

    def values(self) -> dict[str, str]:
        """The settings as they are now, for work in another thread."""
        return {name: self[name] for name in self._fields}

    def set(self, **texts: str) -> None:
        """Change settings without calling `changed`."""
        before, self._quiet = self._quiet, True
        try:
            for name, text in texts.items():
                self._fields[name].value = text
        finally:
            self._quiet = before

    def text(self, name: str, title: str, default: str = "") -> TextInput:
        """A field to type in."""
        field = TextInput(title=title, css_classes=[name], sizing_mode="stretch_width")
        given = kept(self._document, name, field, "value")
        return self._add(name, field, default if given is None else given)

    def choice(self, name: str, title: str, options: Iterable[str]) -> Select:
        """A dropdown, whose first option is the default."""
        listed: list[Any] = list(options)
        field = Select(title=title, options=listed, css_classes=[name])
        given = kept(self._document, name, field, "value")
        return self._add(name, field, given if given and given in listed else listed[0])

    def slider(
        self, name: str, title: str, default: str, span: tuple[float, float, float], live: bool
    ) -> Column:
        """A field with a slider over `span`: start, end, step. If `live`, it acts while dragged."""
        field = self.text(name, title, default)
        low, high, step = span
        slider = Slider(start=low, end=high, step=step, value=low, show_value=False, tooltips=False)
        slider.update(css_classes=[f"{name}_slider"], sizing_mode="stretch_width", margin=(4, 12))
        if live:
            slider.on_change("value", partial(self._slid, name))
        else:
            slider.js_on_change("value_throttled", CustomJS(args={"field": field}, code=_RELEASED))
            field.js_on_change("value", CustomJS(args={"slider": slider}, code=_FORGET_RELEASE))
        self._sliders[name] = slider
        self._follow(name)
        return Column(children=[field, slider])

    def span(self, name: str, low: float, high: float) -> None:
        """Let a slider run from `low` to `high`."""
        slider = self._sliders[name]
        if (slider.start, slider.end) != (low, high):
            slider.update(start=low, end=high, step=(high - low) / _SLIDER_STEPS)
            self._follow(name)

    def _add(self, name: str, field: Any, value: str) -> Any:
        field.value = value
        field.on_change("value", partial(self._edited, name))
        self._fields[name] = field
        return field

    def _edited(self, name: str, _attribute: str, _old: str, _new: str) -> None:
        if name in self._sliders and name != self._dragged:
            self._follow(name)
        if not self._quiet:
            self.is_typing = name != self._dragged
            self._changed(name)
            self.is_typing = False

    def _slid(self, name: str, _attribute: str, _old: float, value: float) -> None:
        if not self._quiet:
            self._dragged = name
            self._fields[name].value = to_resolution(value, self._sliders[name].step)
            self._dragged = None

    def _follow(self, name: str) -> None:
        """Move the handle to the typed value, or as near as it goes."""
        slider = self._sliders[name]
        try:
            value = number(name, self[name])
        except rl.InputError:
            return  # the view says so
        before, self._quiet = self._quiet, True
        slider.value = min(max(value, slider.start), slider.end)
        self._quiet = before
