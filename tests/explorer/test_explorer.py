"""The explorer's server and the report, in a real browser."""

from urllib.parse import urlsplit

import psutil
import pytest

import routelearn as rl


def test_it_listens_on_loopback_only(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    sockets = [own for child in psutil.Process().children() for own in child.net_connections()]
    listening = {own.laddr for own in sockets if own.laddr.port == urlsplit(address).port}
    assert {place.ip for place in listening} == {"127.0.0.1"}


@pytest.mark.parametrize("width", [1280, 375])
@pytest.mark.firefox
def test_the_report_fits_the_screen_and_names_stay_text(window, tmp_path, width):
    name = "<script>document.title = 'run'</script> $x^$"
    links = [(name, "b", rl.polynomial(1, 1)), (name, "b", rl.polynomial(1, 2))]
    game = rl.RoutingGame.from_links(links, {(name, "b"): 1}, name=name)
    rl.write_report(rl.analyze(game, days=60), tmp_path / "report.html")
    page = window.new_page()
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("h1").inner_text() == f"{name}: will it settle?"
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(i => i.naturalWidth > 0).length") == 5
