"""The commands' JSON keys, files and exit statuses."""

import pandas as pd
import pytest

import routelearn as rl

RUN_KEYS = {"outcome", "period", "relative_gap", "lyapunov", "regret", "regret_bound", "max_toll"}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_analyze(cli_json, tmp_path):
    result = cli_json("analyze", "braess", "--rate", 0.1, "--days", 400)
    assert result["equilibrium"]["total_cost"] == pytest.approx(300_000)
    assert result["stability"]["critical_rate"] == pytest.approx(0.2)
    assert result["stability"]["stable"] is True
    assert [run["outcome"] for run in result["runs"]][:2] == ["converged", "periodic"]
    assert all(run.keys() >= RUN_KEYS for run in result["runs"])
    assert "braess: will it settle?" in (tmp_path / result["report"]).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "options",
    [
        "pigou",
        "braess --rule greedy",
        "braess --rule rep",
        "braess --tolls stabilizing --rate 0.5",
        "braess --days 1",
    ],
)
def test_analyze_answers_where_its_usual_runs_are_not_all_possible(cli, options):
    assert "critical" in cli("analyze", "--days", 100, *options.split(), "--out", "out").stdout


def test_equilibrium(cli_json):
    result = cli_json("equilibrium", "pigou", "--objective", "system", "--flows", "f.csv")
    assert result.keys() >= {"relative_gap", "potential", "total_cost", "solve_seconds"}
    assert pd.read_csv("f.csv").to_dict("list") == {
        "link_id": [1, 2],
        "from_node": [1, 1],
        "to_node": [2, 2],
        "flow": [0.5, 0.5],
        "cost": [0.5, 1],
    }


def test_stability_with_populations(cli_json):
    options = "--population 0.5,rate=3 --population 0.5,regularizer=log-barrier"
    result = cli_json("stability", "two-links", *options.split())
    mix = [rl.Population(0.5, relative_rate=3), rl.Population(0.5, rl.FoReL("log-barrier"))]
    assert result["critical_rate"] == rl.stability(rl.load("two-links"), mix).critical_rate
    assert result["links"][0].keys() >= {"from_node", "to_node", "weight"}
    assert result["route_set"] == "all simple routes (2 listed)"


@pytest.mark.parametrize("more", [[], ["--out", "run.nc"]])
def test_simulate_writes_every_day(cli_json, tmp_path, more):
    options = "--rate 0.25 --days 300 --flows days.csv --figure run.png --threads 1"
    result = cli_json("simulate", "braess", *options.split(), *more)
    assert result.keys() >= RUN_KEYS
    assert (result["outcome"], result["period"], result["max_toll"]) == ("periodic", 2, 0)
    expected = rl.simulate(rl.load("braess"), rate=0.25, days=300, keep="all").flows
    written = pd.read_csv("days.csv")
    table = written.pivot(index="day", columns="link_id", values="flow").to_numpy()
    assert table == pytest.approx(expected, rel=1e-14)
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ("--range 5 10", [5, 10]),
        ("--over demand --range 1 2 --rate 5", [1, 2]),
        ("--over both --range 5 10 --demand-range 1 1", [[5, 1], [10, 1]] * 2),
        ("--range 0.5 1.2 --relative", [pytest.approx(m * 8.4068936) for m in (0.5, 1.2)]),
    ],
)
def test_sweep(cli_json, tmp_path, options, values):
    more = "--steps 2 --days 300 --out s.nc --figure s.svg --link 2"
    points = cli_json("sweep", "two-links", *options.split(), *more.split())["points"]
    assert [point["value"] for point in points] == values
    assert [(p["outcome"], p["period"]) for p in points[:2]] == [
        ("converged", None),
        ("periodic", 2),
    ]
    assert rl.open_dataset("s.nc").link.values.tolist() == [2]
    assert "predicted threshold" in (tmp_path / "s.svg").read_text()


def test_attractors(cli):
    assert (
        "100% of 3 starts: period 2"
        in cli("attractors", "two-links", "--rate", 10, "--starts", 3).stdout
    )


def test_the_tolls_that_are_written_can_be_charged(cli, cli_json, tmp_path):
    result = cli_json("tolls", "braess", "--out", "tolls.csv", "--figure", "tolls.pdf")
    assert result["price_of_anarchy"] == pytest.approx(75 / 65)
    assert result["schemes"]["stabilizing"]["critical_rate"] > result["rate"] > 0.2
    run = cli_json("simulate", "braess", "--rate", 0.05, "--tolls", "tolls.csv")
    assert run["total_cost"] == pytest.approx(result["schemes"]["optimal"]["total_cost"])
    assert run["max_toll"] == pytest.approx(20)
    assert (
        "fixed"
        in cli("tolls", "braess", "--fixed", "tolls.csv", "--rate", 0.3, "--days", 50).stdout
    )
    renamed = (tmp_path / "tolls.csv").rename(tmp_path / "stabilising.csv")
    assert cli_json("simulate", "braess", "--rate", 0.05, "--tolls", renamed) == run
    assert (tmp_path / "tolls.pdf").read_bytes().startswith(b"%PDF")


def test_fit_recovers_the_rate_that_simulate_used(cli, cli_json, tmp_path):
    cli("simulate", "braess", "--rate", 0.3, "--days", 30, "--flows", "days.csv")
    result = cli_json("fit", "braess", "days.csv", "--figure", "fit.png")
    assert result["rate"] == pytest.approx(0.3, rel=1e-3)
    assert result["interval"][0] <= 0.3 <= result["interval"][1]
    assert (tmp_path / "fit.png").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("simulate braess --rate 0", "rate is 0"),
        ("stability braess --rate -1", "rate is -1"),
        ("analyze braess --rate nan", "rate is nan"),
        ("equilibrium nowhere", "does not exist"),
        ("equilibrium braess --objective best", "user or system"),
        ("equilibrium braess --threads 0", "thread count"),
        ("simulate braess --rate 1 --rule rep --memory-loss 0.1", "goes with --rule hedge or ftrl"),
        ("simulate braess --rate 1 --regularizer tsallis:0.5 --routes route-free", "listed"),
        ("simulate braess --rate 1 --regularizer perturbed:0.4167", "two"),
        ("simulate braess --rate 1 --population 1,speed=2", "KEY=VALUE"),
        ("simulate braess --rate 1 --tolls cheap", "no file"),
        ("simulate braess --rate 1 --toll-cap 1", "stabilizing"),
        ("simulate braess --rate 1 --resume", "--out"),
        ("simulate braess --rate 1 --out run.csv", ".nc"),
        ("simulate braess --rate 1 --figure run.gif", ".png"),
        ("stability braess --tolls stabilizing", "--rate"),
        ("sweep braess --range 2 1", "LO ≤ HI"),
        ("sweep braess --range 1 2 --over demand", "--rate"),
        ("sweep braess --range 1 2 --steps 99999999999", "points"),
        ("sweep braess --range 1 2 --link 77", "no link"),
        ("sweep braess --range 1 2 --start equilibrium --routes some", "route set"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, tmp_path, command, message):
    result = cli(*command.split(), status=2)
    assert message in result.stderr
    assert result.stderr.count("Error") == 1
    assert not result.stdout
    assert not list(tmp_path.iterdir())


def test_fit_estimates_logit_with_its_smoothing_and_habit(cli, cli_json):
    rule = ["--rule", "logit", "--smoothing", 0.3, "--habit", 0.4, "--demand-noise", 0.1]
    cli("simulate", "braess", *rule, "--rate", 0.2, "--days", 100, "--flows", "days.csv")
    result = cli_json("fit", "braess", "days.csv", "--rule", "logit", "--habit")
    found = [result[name] for name in ("rate", "memory_loss", "habit")]
    assert found == pytest.approx([0.2, 0.3, 0.4], rel=0.01)
    assert result["demand_noise"] == pytest.approx(0.1, rel=0.2)
    both = cli("fit", "braess", "days.csv", *rule[:4], "--memory-loss", status=2)
    assert "not both" in both.stderr
