"""A few commands that between them use every dependency. `make oldest` runs just these."""

import json
import resource
import subprocess
import sys

import pytest

import routelearn as rl


@pytest.mark.parametrize("command", [[], ["simulate"], ["twolink", "prove"]], ids=str)
def test_help_is_shown(installed, command):
    assert "Usage" in installed(*command, "--help").stdout


def test_a_network_is_read_and_analysed(cli_json, tmp_path):
    (tmp_path / "links.csv").write_text("from,to,constant,slope\nA,B,1,1\nA,B,1,1\n")
    (tmp_path / "demand.csv").write_text("origin,destination,trips\nA,B,1\n")
    found = cli_json("analyze", tmp_path / "links.csv", "--out", tmp_path, "--days", 200)
    assert found["stability"]["critical_rate"] == pytest.approx(4)
    assert "<html" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_compiled_code_is_kept(installed):
    installed("equilibrium", "braess")
    assert "Compiling" not in installed("equilibrium", "braess").stderr


def test_a_run_is_stored_and_goes_on(cli_json, tmp_path):
    options = "simulate", "braess", "--rate", 0.1, "--days", 100
    cli_json(*options, "--out", tmp_path / "run.nc")
    assert cli_json(*options, "--start", tmp_path / "run.nc")["outcome"] == "converged"


def test_no_damage_to_a_file_kills_the_interpreter(tmp_path):
    rl.save(rl.simulate(rl.load("braess"), rate=0.1, days=10), path := tmp_path / "run.nc")
    content = path.read_bytes()[:-50]  # Without the seal, HDF5 itself meets the damage.
    for place in range(0, len(content), len(content) // 20):
        path.write_bytes(content[:place] + b"\xff" * 64 + content[place + 64 :])
        try:
            assert rl.open_dataset(path).attrs
        except rl.InputError as error:
            assert "run.nc" in str(error)  # noqa: PT017


def test_chaos_is_proved_and_verified(cli_json, tmp_path):
    cli_json("twolink", "prove", "-a", 30, "-b", 0.61, "--out", tmp_path / "proof.json")
    assert "chaos" in json.dumps(cli_json("twolink", "verify", tmp_path / "proof.json")["claims"])


@pytest.mark.parametrize(
    ("limit", "size", "arguments", "cause"),
    [
        ("RLIMIT_FSIZE", 2000, "equilibrium city --skims s.omx", "Cannot write s.omx"),
        (
            "RLIMIT_DATA",
            2**31,
            "simulate braess --rate 0.1 --days 90000000 --keep 90000000",
            "memory",
        ),
    ],
)
def test_a_full_disk_or_memory_gives_one_message(tmp_path, limit, size, arguments, cause):
    finished = subprocess.run(
        [sys.executable, "-m", "routelearn", *arguments.split()],
        preexec_fn=lambda: resource.setrlimit(getattr(resource, limit), (size, size)),
        capture_output=True,
        text=True,
        cwd=tmp_path,
        check=False,
    )
    assert (finished.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in finished.stderr
