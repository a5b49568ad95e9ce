from pathlib import Path

from routelearn.game.limits import LIMITS
from routelearn.io.catalogue import CATALOGUE
from routelearn.io.networks.road_classes import ROAD_CLASSES

PAGE = (Path(__file__).parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")


def test_limits_are_those_of_the_code():
    for what, limit in LIMITS.items():
        assert f"| {what} | {limit:,} |" in PAGE


def test_road_classes_are_those_of_the_code():
    rows = [line.strip("| ").split(" | ") for line in PAGE.splitlines()]
    stated = {row[0]: tuple(map(float, row[2:])) for row in rows if row[0] in ROAD_CLASSES}
    assert stated == ROAD_CLASSES


def test_every_public_network_is_named():
    assert all(entry.name in PAGE for entry in CATALOGUE)
