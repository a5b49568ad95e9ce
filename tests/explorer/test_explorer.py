"""The explorer and the report, in a real browser."""

import json
import os
import shutil
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import routelearn as rl

# The first page compiles the kernels.
PATIENCE = 300_000
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser(unavailable):
    path = shutil.which("chromium") or unavailable("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        sandbox = os.geteuid() != 0
        yield playwright.chromium.launch(
            executable_path=path, args=QUIET.split(), chromium_sandbox=sandbox
        )


@pytest.fixture(scope="module")
def address(browser):
    command = [sys.executable, "-m", "routelearn", "explore", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield json.loads(server.stdout.readline())["address"]
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 130
        finally:
            server.kill()


@pytest.fixture
def page(browser, address):
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    expect(page.locator(".orbit-status")).to_contain_text("Lyapunov")
    yield page
    page.close()
    assert all(url.startswith((address, "data:", "blob:")) for url in requested)


def drag(page, selector, start, end):
    """Drag across an element, between two points given as fractions of its box."""
    box = page.locator(selector).bounding_box()
    for (x, y), action in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=5)
        action()


def plotted(page, name, column):
    """The values that the last renderer of a plot shows."""
    return page.evaluate(
        """([name, column]) => {
            const plot = Bokeh.documents[0].get_model_by_name(name)
            return Array.from(plot.renderers.at(-1).data_source.data[column])
        }""",
        [name, column],
    )


def test_it_listens_on_loopback_only(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    sockets = [own for child in psutil.Process().children() for own in child.net_connections()]
    listening = {own.laddr for own in sockets if own.laddr.port == urlsplit(address).port}
    assert {place.ip for place in listening} == {"127.0.0.1"}


def test_moving_a_slider_redraws_the_orbit(page):
    expect(page.locator(".orbit-status")).to_contain_text("repels")
    drag(page, ".a .noUi-base", (0.41, 0.5), (0.0, 0.5))
    expect(page.locator(".orbit-status")).to_contain_text("attracts")
    assert plotted(page, "orbit", "y")[-1] == pytest.approx(0.61, abs=1e-3)


def test_zooming_recomputes_the_diagram(page):
    status = page.locator(".diagram-status")
    expect(status).to_contain_text("from 4.20345 to 67.2551")
    drag(page, ".diagram", (0.4, 0.3), (0.5, 0.6))
    expect(status).not_to_contain_text("67.2551")
    expect(status).to_contain_text("1000 values")
    assert 4 < plotted(page, "diagram", "dw")[0] < 9


def test_a_bad_formula_shows_its_message_as_text(page):
    field, status = page.locator(".formula input"), page.locator(".orbit-status")
    field.fill("<b>x</b>")
    field.press("Enter")
    with pytest.raises(rl.InputError) as refusal:
        rl.twolink.TwoLinkMap("<b>x</b>", 1, 0.61)
    expect(status).to_contain_text(str(refusal.value))
    assert status.locator("b").count() == 0
    field.fill("-log(x) - log(1 - x)")
    field.press("Enter")
    expect(status).to_contain_text("threshold 18.524")


def test_the_network_view(page):
    page.get_by_text("Network", exact=True).click()
    status = page.locator(".run-status")
    expect(status).to_contain_text("periodic, with period 2. Critical rate: 1.106")
    page.locator(".tolls select").select_option("stabilizing")
    expect(status).to_contain_text("converged")
    page.locator(".tolls select").select_option("none")
    expect(status).to_contain_text("periodic")
    drag(page, ".rate .noUi-base", (0.26, 0.5), (0.1, 0.5))
    expect(status).to_contain_text("converged")

    expect(page.locator(".link-name")).to_contain_text("53 → 62")
    before = plotted(page, "history", "y")[-1]
    page.locator(".map").click(position={"x": 120, "y": 300})
    expect(page.locator(".link-name")).not_to_contain_text("53 → 62")
    assert plotted(page, "history", "y")[-1] != before
    page.get_by_text("Play the days").click()
    expect(page.locator(".day")).not_to_contain_text("300")


@pytest.mark.parametrize("width", [1280, 375])
def test_the_report_fits_the_screen_and_names_stay_text(browser, tmp_path, width):
    name = "<script>document.title = 'run'</script> $x^$"
    links = [(name, "b", rl.polynomial(1, 1)), (name, "b", rl.polynomial(1, 2))]
    game = rl.RoutingGame.from_links(links, {(name, "b"): 1}, name=name)
    rl.write_report(rl.analyze(game, days=60), tmp_path / "report.html")
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h1").inner_text() == f"{name}: will it settle?"
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 0).length") == 5
