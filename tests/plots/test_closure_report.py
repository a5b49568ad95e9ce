"""Who loses by a closure, and the report of it."""

import pandas as pd
import pytest

import routelearn as rl

LINKS = "link_id,from,to,time,capacity\n<b>near</b>,A,B,10,inf\nfar,A,B,13,inf\nother,C,B,5,inf\n"
TRIPS = "origin,destination,trips\nA,B,1000\nC,B,70\n"
CLASSES = "class,share,pce\ncar,0.9,1\ntruck,0.1,2.5\n"
WORKS = "link_id,change,first_day,last_day\n<b>near</b>,close,5,14\n"


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"links": LINKS, "demand": TRIPS, "classes": CLASSES, "works": WORKS}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    return tmp_path


def test_losses_are_in_vehicles(files, installed):
    options = "--classes classes.csv --changes works.csv --rate 1 --days 80"
    installed("simulate", "links.csv", *options.split(), "--losses", "l.csv", "--report", "r.html")
    losses = pd.read_csv("l.csv").set_index(["origin", "user_class"])
    assert len(losses) == 4
    assert losses.loc["A", "truck"].tolist() == ["B", *map(pytest.approx, (100, 100 * 10 * 3, 3))]
    assert losses.extra_cost["C"].tolist() == [0, 0]
    page = (files / "r.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;near&lt;/b&gt; (A → B) closed on days 5 to 14" in page
    assert "<b>" not in page
    assert "30,000" in page


def test_populations_add_up_to_the_extra_cost(files):
    game = rl.load("city", classes="classes.csv")
    busiest = game.network.link_ids[rl.user_equilibrium(game).flow.argmax()]
    mix = [rl.Population(0.3), rl.Population(0.7, relative_rate=0.1)]
    works = rl.Change("delay", busiest, 3, first_day=5, last_day=24)
    found = rl.simulate(game, mix, rate=0.5, days=60, changes=works).disruption
    pce = {"car": 1, "truck": 2.5}
    total = sum(pce[own.user_class] * own.extra_cost for own in found.populations)
    assert total == pytest.approx(found.extra_cost)
    quick, slow = found.populations[:2]
    assert (quick.population, quick.trips / slow.trips) == (0, pytest.approx(3 / 7))


def test_a_report_needs_events(files):
    with pytest.raises(rl.InputError, match="no events"):
        rl.write_disruption(rl.simulate(rl.load("braess"), rate=0.1, days=5), "r.html")
