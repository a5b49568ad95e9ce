"""``python -m routelearn`` is the ``routelearn`` command."""

from routelearn.cli.main import app

if __name__ == "__main__":
    app(prog_name="routelearn")
