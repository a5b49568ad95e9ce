"""--changes, compare, sensitivity and the outputs of equilibrium."""

from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("edit.csv").write_text("link_id,change\n5,close\n")
    Path("event.csv").write_text("link_id,change,first_day,last_day\n5,close,10,59\n")


def test_edits_hold_for_every_command(cli_json):
    edit = "braess", "--changes", "edit.csv"
    assert cli_json("equilibrium", *edit)["total_cost"] == pytest.approx(260_000)
    assert cli_json("stability", *edit)["critical_rate"] == pytest.approx(0.1)
    assert cli_json("simulate", *edit, "--rate", 0.05)["total_cost"] == pytest.approx(260_000)
    assert cli_json("tolls", *edit)["price_of_anarchy"] == pytest.approx(1)


@pytest.mark.parametrize(
    "command",
    ["equilibrium", "stability", "analyze", "tolls", "compare", "sensitivity"],
)
def test_a_command_without_days_refuses_events(cli, command):
    result = cli(*command.split(), "braess", "--changes", "event.csv", status=2)
    assert "event.csv, line 2 has days" in result.stderr


def test_simulate_reports_the_disruption(cli_json):
    options = "--rule logit --rate 0.1 --days 120 --figure f.png --flows f.csv"
    found = cli_json("simulate", "braess", "--changes", "event.csv", *options.split())
    assert [own["changes"] for own in found["periods"]] == [
        [],
        ["link 5 closed on days 10 to 59"],
        [],
    ]
    assert found["periods"][1]["mean_total_cost"] == pytest.approx(260_000)
    assert found["extra_cost"] < 0 < found["recovery_days"]
    assert found["regret"] is None
    flows = pd.read_csv("f.csv").query("link_id == 5")
    assert flows.day[flows.flow == 0].tolist() == list(range(10, 60))


def test_a_cut_is_refused_by_its_row_or_reported(cli, cli_json):
    Path("links.csv").write_text("from,to,free_flow_time,capacity\n1,2,1,9\n2,3,1,9\n")
    Path("demand.csv").write_text("origin,destination,trips\n1,2,5\n1,3,7\n")
    Path("cut.csv").write_text("link_id,change,first_day,last_day\n2,close,3,6\n")
    command = "simulate", "links.csv", "--changes", "cut.csv", "--rate", 1, "--out", "run.nc"
    message = cli(*command, status=2).stderr
    assert "cut.csv, line 2: with link 2 closed, no route leads from 1 to 3 on day 3" in message
    assert not list(Path().glob("run.nc*"))
    assert cli_json(*command, "--drop-unreachable")["dropped_trips"] == 4 * 7


def test_compare_writes_its_files_and_spares_its_inputs(cli, cli_json):
    outputs = "--flows f.geojson --figure f.svg --report f.html"
    found = cli_json("compare", "braess", "--changes", "edit.csv", *outputs.split())
    assert found["base"]["total_cost"] == pytest.approx(300_000)
    assert found["scenario"]["critical_rate"] == pytest.approx(0.1)
    assert found["links"][0]["flow_change"] == pytest.approx(-2000)
    assert len(list(Path().glob("f.*"))) == 3
    assert cli_json("compare", "two-links", "pigou")["scenario"]["total_cost"] == pytest.approx(1)
    assert "Give the scenario" in cli("compare", "braess", status=2).stderr
    cli("compare", "braess", "--changes", "edit.csv", "--flows", "edit.csv", status=2)
    assert Path("edit.csv").read_text() == "link_id,change\n5,close\n"


def test_sensitivity_ranks_and_writes_all_links(cli, cli_json):
    found = cli_json("sensitivity", "city", "--out", "all.csv", "--gap", 1e-10)
    table = pd.read_csv("all.csv", index_col="link_id")
    assert found["links"][0]["link_id"] == table.critical_rate_elasticity.idxmax()
    assert len(table) > len(found["links"])
    assert "raises total cost: 2 → 3 (link 5)." in cli("sensitivity", "braess").stdout


def test_equilibrium_writes_loads_skims_and_a_selected_link(cli, cli_json):
    outputs = "--flows f.csv --skims s.csv --select-link 90 --select-pairs p.csv"
    found = cli_json("equilibrium", "city", *outputs.split())
    links = pd.read_csv("f.csv", index_col="link_id")
    assert set(links.capacity) == {700, 1700, 1800}
    assert links.volume_over_capacity.tolist() == pytest.approx(links.flow / links.capacity)
    for flow in (links.select_link_flow[90], pd.read_csv("p.csv").flow.sum()):
        assert flow == pytest.approx(links.flow[90]) == found["select_link"]["flow"]
    assert list(pd.read_csv("s.csv")) == ["origin", "destination", "cost"]
    for bad in ("--select-link 9999", "--skims s.txt", "--select-pairs p.csv"):
        cli("equilibrium", "city", *bad.split(), status=2)
    cli("equilibrium", "city", "--select-link", 90, "--logit", 1, status=2)
