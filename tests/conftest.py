import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from typer.testing import CliRunner

from routelearn.cli.main import app

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of something optional, except in CI, where everything must be there."""
    return pytest.fail if os.environ.get("ROUTELEARN_NO_SKIPS") else pytest.skip


@pytest.fixture(scope="session")
def data(unavailable):
    """The folder of real networks."""
    folder = os.environ.get("ROUTELEARN_DATA")
    if not folder or not Path(folder).is_dir():
        unavailable("ROUTELEARN_DATA names no folder of real networks")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command line in this process, and check its exit status."""

    def run(*arguments, status=0):
        result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def cli_json(cli):
    return lambda *arguments, **options: json.loads(cli(*arguments, "--json", **options).stdout)
