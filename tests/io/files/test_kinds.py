import gzip
import io
import zipfile

import pytest

from routelearn.errors import InputError
from routelearn.io.load import load


def zipped(name):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(name, "from,to\n")
    return content.getvalue()


XML = '<?xml version="1.0"?>\n'


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("model.zip", zipped("link.csv"), "a zip archive.*Unpack"),
        ("net.tntp", gzip.compress(b"1 2", mtime=0), "gzip.*Unpack"),
        ("net.graphml", gzip.compress(b"<graphml>", mtime=0), "gzip.*Unpack"),
        ("links.csv", zipped("xl/workbook.xml"), r"a workbook.*\.xlsx"),
        ("network.xml", XML + '<!DOCTYPE network>\n<network name="a">', "MATSim.*as CSV"),
        ("a.net.xml", XML + '<!-- made today -->\n<net version="1.9">', "SUMO"),
        ("map.osm", XML + '<osm version="0.6">', "OpenStreetMap.*OSMnx"),
        ("other.xml", XML + "<roads/>", "is XML"),
        ("net.tntp", "\n<!DOCTYPE html>\n<html>", "a web page"),
        ("links.geojson", '{"type": "FeatureCollection"}', "is JSON"),
        ("project.db", b"SQLite format 3\0", "SQLite"),
        ("links.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("links.csv", "from,to\n1,2\n".encode("utf-16-le"), "--encoding utf-16"),
    ],
)
def test_a_file_is_called_what_it_is(folder_of, name, content, advice):
    with pytest.raises(InputError, match=advice):
        load(folder_of({name: content}) / name)
