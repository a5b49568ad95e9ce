"""``python -m routelearn`` is the ``routelearn`` command."""

from routelearn.cli.main import main

if __name__ == "__main__":
    main()
