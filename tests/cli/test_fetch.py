import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from routelearn.errors import InputError
from routelearn.io import catalogue
from routelearn.io.load import load

FILES = {
    "Town_net.tntp": "<END OF METADATA>\n1 2 100 1 1 0.15 4 0 0 1 ;\n",
    "Town_trips.tntp": "<END OF METADATA>\nOrigin 1\n2 : 5;\n",
}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Serve a folder on loopback as the mirror; returns the list of paths asked for."""
    monkeypatch.setenv("ROUTELEARN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked, servers = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        monkeypatch.setenv("ROUTELEARN_MIRROR", f"http://127.0.0.1:{server.server_port}")
        return asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A mirror's folder that holds the network Town, which the catalogue then knows."""
    (tmp_path / "mirror" / "Town").mkdir(parents=True)
    for name, text in FILES.items():
        (tmp_path / "mirror" / "Town" / name).write_bytes(text.encode())
    sums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}
    entries = (*catalogue.CATALOGUE, catalogue.PublicNetwork("Town", sums))
    monkeypatch.setattr(catalogue, "CATALOGUE", entries)
    return tmp_path / "mirror"


def test_fetch_once_then_load_by_name(cli, serve, mirror):
    asked = serve(mirror)
    with pytest.raises(InputError, match="routelearn fetch Town"):
        load("town")
    assert "academic research only" in cli("fetch", "town").stdout
    assert load("Town").demand.total == 5
    assert json.loads(cli("fetch", "Town", "--json").stdout)["cost_unit"] == "minute"
    assert asked == ["/Town/Town_net.tntp", "/Town/Town_trips.tntp"]
    assert "Town (fetched)" in cli("fetch").stdout


def test_altered_file_is_not_kept(cli, serve, mirror, tmp_path):
    serve(mirror)
    (mirror / "Town" / "Town_trips.tntp").write_text("altered")
    assert "Town_trips.tntp does not match its checksum" in cli("fetch", "Town", status=2).stderr
    assert [file.name for file in (tmp_path / "cache" / "Town").iterdir()] == ["Town_net.tntp"]
    with pytest.raises(InputError, match="routelearn fetch Town"):
        load("Town")


def test_missing_file_and_unknown_name(cli, serve, mirror):
    serve(mirror)
    assert "answered 404" in cli("fetch", "SiouxFalls", status=2).stderr
    assert "Choose one of Anaheim" in cli("fetch", "Atlantis", status=2).stderr
    assert "--mirror" in cli("fetch", "Town", "--mirror", "no address", status=2).stderr


def test_catalogue_matches_the_public_files(cli, serve, data):
    serve(data / "tntp")
    for entry in catalogue.CATALOGUE:
        cli("fetch", entry.name)
    assert "0.02 × toll + 0.04 × length" in load("chicago sketch").summary()
    assert load("Eastern-Massachusetts").cost_unit == "hour"
