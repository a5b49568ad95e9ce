import numpy as np
import pytest
from matplotlib.image import imread

from routelearn.storage.netcdf import open_dataset

PAPER = ("--regularizer", "perturbed:0.4167", "-a", 3.25, "-b", 0.61)
SQUARES = ("--cost1", "x^2", "--cost2", "3*x^2")
SWEEP = ("twolink", "bifurcation", "-b", 0.61, "--range", 5, 30, "--steps", 50)


def test_describe(cli, cli_json):
    found = cli_json("twolink", "describe", *PAPER)
    assert found["threshold"] == pytest.approx(3.282596521095307)
    assert found["critical_points"] == pytest.approx([0.0442303467050842, 0.9557696532949158])
    assert found["topological_entropy"] == pytest.approx(0.346533, abs=1e-6)
    assert [one["period"] for one in found["attractors"]] == [None, 1]
    assert [one["mean"] for one in found["attractors"]] == pytest.approx([0.61] * 2, abs=1e-4)
    assert "of starts: the equilibrium" in cli("twolink", "describe", *PAPER).stdout


def test_an_exponent_of_minus_infinity_is_null(cli_json):
    [attractor] = cli_json("twolink", "describe", "-a", 4, "-b", 0.5)["attractors"]
    assert (attractor["period"], attractor["lyapunov"]) == (1, None)


def test_cascade(cli_json):
    found = cli_json("twolink", "cascade", "-b", 0.61)
    assert [found["accumulation"], found["first_period_three"]] == pytest.approx(
        [18.138251, 24.728285]
    )


def test_bifurcation_data(cli_json, tmp_path):
    found = cli_json(*SWEEP, "--transient", 300, "--keep", 20, "--out", tmp_path / "diagram.nc")
    assert found["map_steps"] == 3 * 50 * 320
    assert found["seconds"] > 0
    shares = open_dataset(tmp_path / "diagram.nc").share
    assert shares.sel(start="left", a=5).values == pytest.approx([0.61] * 20)


@pytest.mark.parametrize("command", [SWEEP, ("twolink", "plane", "--range", 2, 50, "--steps", 30)])
def test_pictures_are_not_blank(cli, tmp_path, command):
    cli(*command, "--out", tmp_path / "picture.png")
    assert np.mean(imread(tmp_path / "picture.png")[200:600, 400:1200, :3] < 0.9) > 0.02


def test_figures(cli_json, tmp_path):
    files = cli_json("twolink", "figures", tmp_path / "paper")["files"]
    assert [file[-12:] for file in files] == [f"figure-{n}.png" for n in range(1, 9)]
    assert all(min(imread(file).shape[:2]) >= 1100 for file in files)


def test_prove_and_verify(cli, cli_json, tmp_path):
    path = tmp_path / "proof.json"
    proved = cli_json("twolink", "prove", *PAPER, "--claim", "chaos", "--out", path)
    assert proved["claims"] == ["chaos"]
    assert cli_json("twolink", "verify", path) == proved
    path.write_text(path.read_text().replace("3.25", "3.1"))
    assert "Rejected at claim 1 (chaos)" in cli("twolink", "verify", path, status=1).stderr
    assert cli_json("twolink", "verify", path, status=1)["claims"] == []


def test_failing_to_prove_is_exit_1_and_writes_nothing(cli, tmp_path):
    arguments = ("-a", 10, "-b", 0.61, "--claim", "chaos", "--out", tmp_path / "proof.json")
    assert "Not proved" in cli("twolink", "prove", *arguments, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_partly_open_range_is_exit_1_with_a_certificate_of_the_rest(cli_json, tmp_path):
    arguments = ("--range", 8, 9, "-b", 0.5, "--claim", "equilibrium-repels")
    found = cli_json("twolink", "prove", *arguments, "--out", tmp_path / "proof.json", status=1)
    assert (found["claims"], found["open"]) == ([], [[8, 8 + 2**-12]])
    assert cli_json("twolink", "verify", tmp_path / "proof.json") == found


def test_any_costs_and_memory_loss(cli, cli_json):
    found = cli_json("twolink", "describe", *SQUARES, "-a", 8)
    assert found["unstable_ranges"] == [[pytest.approx(2.4880338717), None]]
    assert found["attractors"][0]["mean"] == pytest.approx(0.7430, abs=1e-4)
    found = cli_json("twolink", "cascade", "-b", 0.61, "--memory-loss", "1/10")
    assert found["flips"][0] == {"period": 1, "a": pytest.approx(7.9482111464)}
    latex = cli("twolink", "prove", *SQUARES, "-a", 6, "--claim", "chaos", "--latex").stdout
    assert latex.startswith(r"\begin{theorem}")


@pytest.mark.parametrize("command", ["describe -a 9", "cascade", "prove -a 9"])
def test_a_link_that_is_always_dearer_is_an_answer(cli, command):
    printed = cli("twolink", *command.split(), "--cost1", "x", "--cost2", 1).stdout
    assert "is dearer at every split" in " ".join(printed.split())


@pytest.mark.parametrize(
    ("arguments", "dims"),
    [
        ("bifurcation -a 30 --over b --range 0.1 0.9", ("start", "b")),
        ("bifurcation -a 30 -b 0.6 --over memory-loss --range 0 1", ("start", "memory_loss")),
        ("bifurcation -a 30 -b 0.6 --over q --range 0.5 1 --regularizer renyi", ("start", "q")),
        ("plane --range 2 9 --b-range 0.2 0.8", ("b", "a")),
        ("plane --range 2 9 --cost1 x^2 --cost2 0.5", ("memory_loss", "a")),
        ("plane -a 9 --over b --range 0.2 0.8 --against-range 0 0.1", ("memory_loss", "b")),
        ("plane --range 2 9 -b 0.6 --against q --regularizer tsallis", ("q", "a")),
    ],
)
def test_sweeps_over_any_parameter(cli, tmp_path, arguments, dims):
    for name in ("result.nc", "result.svg"):
        cli("twolink", *arguments.split(), "--steps", 3, "--out", tmp_path / name)
    assert open_dataset(tmp_path / "result.nc").regret.dims == dims


@pytest.mark.parametrize("command", ["prove -a 26 -b 0.61 --out", "figures"])
def test_no_output_is_written_over_a_table(cli, tmp_path, monkeypatch, command):
    (table := tmp_path / "links.csv").write_text("from,to\n")
    monkeypatch.setattr("routelearn.twolink.prove", pytest.fail)
    monkeypatch.setattr("routelearn.plots.twolink_paper.paper_figure", pytest.fail)
    assert "links.csv" in cli("twolink", *command.split(), table, status=2).stderr
    assert table.read_text() == "from,to\n"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("describe -a 0 -b 0.5", "a is 0"),
        ("describe -a 1 -b 0.5 --regularizer x^2+(1-x)^2", "not steep"),
        ("bifurcation -b 0.6 --range 9 5 --out d.png", "rising"),
        ("bifurcation -b 0.6 --range -1 5 --out d.png", "a is -1"),
        ("bifurcation -b 0.6 --range 5 9 --out d.gif", "must end in"),
        ("bifurcation -b 0.6 --range 5 9 --out d.png --steps 9000000", "GB of memory"),
        ("bifurcation -b 0.6 --range 5 9 --out d.png --shares 0.9 0.1", "window of shares"),
        ("plane --range 5 9 --out d.png --steps 100000", "GB of memory"),
        ("figures paper --format gif", "png, svg or pdf"),
        ("describe -a 1", "either -b"),
        ("describe -a 1 -b 0.5 --cost1 x --cost2 x", "either -b"),
        ("describe -a 1 --cost1 x", "both --cost1 and --cost2"),
        ("describe -a 1 --cost1 x --cost2 1-x", "cost2 is '1-x', which falls at x = 0.5"),
        ("describe -a 1 -b 0.5 --memory-loss 2", "from 0 to 1"),
        ("bifurcation -b 0.6 --range 0 1 --out d.png --over memory-loss", "Give -a"),
        ("bifurcation -b 0.6 -a 3 --range 5 9 --out d.png", "a varies"),
        ("bifurcation -b 0.6 --range 5 9 --out d.png --over rate", "give one of a, b"),
        ("bifurcation -b 0.6 --range 5 9 --out d.png --beneath joy", "--beneath is 'joy'"),
        ("bifurcation -b 0.6 --range 5 9 --out links.csv", "must end in"),
        ("plane --range 5 9 --out links.csv", "must end in"),
        ("plane --range 5 9 --out d.png --against a", "another parameter"),
        ("plane --range 5 9 --out d.png --lyapunov --colour regret", "Give one"),
        ("plane --range 5 9 --out d.png --cost1 x --cost2 x --b-range 0.1 0.9", "either -b"),
        ("prove -b 0.6", "either -a A or --range"),
        ("verify missing.json", "Cannot read"),
    ],
)
def test_bad_input_is_exit_2(cli, tmp_path, monkeypatch, arguments, reason):
    monkeypatch.chdir(tmp_path)
    assert reason in cli("twolink", *arguments.split(), status=2).stderr
    assert not list(tmp_path.iterdir())
