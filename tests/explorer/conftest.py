"""Real browsers, and an explorer of the built-in city for them to visit."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

# The first page compiles the kernels.
PATIENCE = 300_000
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
_MODEL = "const it = Bokeh.documents[0].get_model_by_name(name)"


def pytest_generate_tests(metafunc):
    if "browser" in metafunc.fixturenames:
        names = ["chromium", *["firefox"] * bool(metafunc.definition.get_closest_marker("firefox"))]
        metafunc.parametrize("browser", names, indirect=True, scope="module")


@pytest.fixture(scope="module")
def browser(request, unavailable):
    path = shutil.which(request.param) or unavailable(f"{request.param} is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        if request.param == "firefox":
            # This channel drives an unpatched Firefox, by WebDriver BiDi.
            yield playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(
                executable_path=path, args=QUIET.split(), chromium_sandbox=os.geteuid() != 0
            )


@contextmanager
def _serving(*options):
    command = [sys.executable, "-m", "routelearn", "explore", "--no-browser", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads(server.stdout.readline())["address"]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 130
        finally:
            server.kill()


@pytest.fixture(scope="session")
def serving():
    """Runs an explorer with some options for a ``with`` block, and gives its address."""
    return _serving


@pytest.fixture(scope="session")
def address():
    with _serving() as address:
        yield address


class Visit:
    """One tab, used as a person would use it."""

    def __init__(self, page):
        self.page = page

    def says(self, name, text):
        expect(self.page.locator(f".{name}")).to_contain_text(text)

    def field(self, name):
        return self.page.locator(f".{name}").locator("input, select")

    def type(self, name, text):
        # Firefox reports no change of a field that `fill` has set, and keys wait for no field.
        expect(self.field(name)).to_be_visible()
        self.field(name).press("ControlOrMeta+a")
        self.field(name).press("Backspace")
        self.field(name).press_sequentially(text)
        self.field(name).press("Enter")

    def choose(self, name, option):
        self.field(name).select_option(option)

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def slide(self, name, part):
        """Click that part of the way along a slider."""
        # noUiSlider ignores clicks for the 300 ms in which its handle glides to a new value.
        track = self.page.locator(f".{name}_slider .noUi-target:not(.noUi-state-tap) .noUi-base")
        before, box = self.field(name).input_value(), track.bounding_box()
        track.click(position={"x": part * box["width"], "y": box["height"] / 2}, force=True)
        expect(self.field(name)).not_to_have_value(before)

    def model(self, name, expression):
        """A JavaScript `expression` in the Bokeh model `it` of that name."""
        return self.page.evaluate(f"name => {{ {_MODEL}; return {expression} }}", name)

    def until(self, name, condition):
        script = f"name => {{ {_MODEL}; return {condition} }}"
        self.page.wait_for_function(script, arg=name, timeout=PATIENCE, polling=50)

    def plotted(self, name, column):
        """The values that the last renderer of a plot shows."""
        return self.model(name, f"Array.from(it.renderers.at(-1).data_source.data.{column})")

    def place(self, name, x, y):
        """Where on the screen a plot has the point (x, y)."""
        self.page.locator(f".{name}").scroll_into_view_if_needed()
        return self.model(
            name,
            f"""(view => {{
                const box = view.el.getBoundingClientRect(), {{x_scale, y_scale}} = view.frame
                return [box.x + x_scale.compute({x}), box.y + y_scale.compute({y})]
            }})(Bokeh.index.find_one(it))""",
        )

    def drag(self, name, start, end):
        """Drag between two points of a plot."""
        # To Bokeh a button that is held for 300 ms is a press, so both places are found first.
        mouse, places = self.page.mouse, [self.place(name, *point) for point in (start, end)]
        for place, action in zip(places, (mouse.down, mouse.up), strict=True):
            mouse.move(*place, steps=3)
            action()


@pytest.fixture(scope="module")
def window(browser):
    """The tests' tabs share it, and so load Bokeh's scripts only once."""
    return browser.new_context(viewport={"width": 1280, "height": 1300})


@pytest.fixture
def visit(window, address):
    """Opens the explorer with some settings. It must stay on its server, and throw no error."""
    page = window.new_page()
    page.set_default_timeout(PATIENCE)
    requested, errors = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))

    def open_with(**settings):
        page.goto(f"{address}?{urlencode(settings)}")
        return Visit(page)

    yield open_with
    page.close()
    assert all(url.startswith((address, "data:", "blob:")) for url in requested)
    assert errors == []
