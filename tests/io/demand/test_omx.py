import h5py
import numpy as np
import pytest

from routelearn.errors import InputError
from routelearn.io.load import load

TRIPS = np.array([[0, 1250, 1800.5], [0, 0, 0], [0, 20.25, 0]])


@pytest.fixture
def omx(tmp_path):
    def write(matrices, lookups=None):
        with h5py.File(tmp_path / "demand.omx", "w") as file:
            for group, members in (("data", matrices), ("lookup", lookups or {})):
                for name, values in members.items():
                    file[f"{group}/{name}"] = values
        return tmp_path / "demand.omx"

    return write


@pytest.mark.parametrize("zones", [[3, 2, 1], [3.0, 2.0, 1.0], [b"3", b"2", b"1"]])
def test_lookup_names_the_zones(town, assert_is_town, omx, zones):
    path = omx({"car": TRIPS[::-1, ::-1]}, {"taz": zones})
    assert_is_town(load(town("plain"), demand=path))


def test_without_lookup_zones_count_from_one(town, assert_is_town, omx):
    game = load(town("plain"), demand=omx({"car": TRIPS}))
    assert_is_town(game)
    assert "numbered from 1" in game.summary()


@pytest.mark.parametrize("marker", [-1, np.nan, 1e20])
def test_no_data_value_is_no_trips(town, assert_is_town, omx, marker):
    path = omx({"car": np.where(TRIPS == 0, marker, TRIPS).astype(np.float32)})
    with h5py.File(path, "a") as file:
        file["data/car"].attrs["NA"] = marker
    assert_is_town(load(town("plain"), demand=path))


def test_several_matrices_or_lookups_need_a_choice(town, assert_is_town, omx):
    path = omx({"car": TRIPS, "truck": 2 * TRIPS}, {"taz": [11, 12, 13], "district": [1, 1, 2]})
    folder = town("gmns")
    with pytest.raises(InputError, match=r"'car', 'truck'.*--matrix"):
        load(folder, demand=path)
    with pytest.raises(InputError, match=r"no matrix 'bus'.*'car', 'truck'"):
        load(folder, demand=path, matrix="bus")
    with pytest.raises(InputError, match=r"'district', 'taz'.*--lookup"):
        load(folder, demand=path, matrix="car")
    with pytest.raises(InputError, match="a duplicate of the zone '1'"):
        load(folder, demand=path, matrix="car", lookup="district")
    assert_is_town(load(folder, demand=path, matrix="Car", lookup="taz"))


def test_real_file_with_three_matrices(data):
    path = data / "omx/SiouxFalls_demand_mc.omx"
    game = load(data / "tntp/SiouxFalls", demand=path, matrix="trucks")
    assert game.demand.total + game.demand.within_zones == pytest.approx(90235.57459796841)


@pytest.mark.parametrize(
    ("matrices", "lookups", "message"),
    [
        ({}, {}, "has no matrix"),
        ({"m": TRIPS[:2]}, {}, "Give a square matrix"),
        ({"m": TRIPS}, {"taz": [1, 2]}, "the matrix has 3 rows"),
        ({"m": TRIPS}, {"taz": [1, 2, 9]}, "from 1 to 9: zone '9' is not an end"),
        ({"m": -TRIPS}, {}, "from 1 to 2: the number of trips is -1250"),
        ({"m": TRIPS * np.nan}, {}, "from 1 to 1: the number of trips is nan"),
    ],
)
def test_bad_input_names_place_and_cause(town, omx, matrices, lookups, message):
    with pytest.raises(InputError, match=message):
        load(town("plain"), demand=omx(matrices, lookups))


def test_huge_declared_shape_allocates_nothing(town, tmp_path):
    with h5py.File(tmp_path / "huge.omx", "w") as file:
        file.create_dataset("data/m", shape=(10**8, 10**8), dtype="f8", chunks=(10, 10))
    with pytest.raises(InputError, match="matrix cells are more than the limit"):
        load(town("plain"), demand=tmp_path / "huge.omx")


def test_file_cut_off_anywhere_is_refused(town, omx):
    folder, path = town("plain"), omx({"car": TRIPS})
    whole = path.read_bytes()
    for size in range(1, len(whole), 197):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged or is not an OMX file"):
            load(folder, demand=path)


def test_a_matrix_can_be_named_after_the_file(town, assert_is_town, omx):
    assert_is_town(load(town("plain"), demand=f"{omx({'car': TRIPS, 'bus': TRIPS.T})}#car"))


def test_a_compression_that_we_lack_is_not_damage(town, tmp_path):
    blosc = {"compression": 32001, "allow_unknown_filter": True}
    with h5py.File(tmp_path / "demand.omx", "w") as file:
        matrix = file.create_dataset("data/car", (3, 3), "f8", chunks=(3, 3), **blosc)
        matrix.id.write_direct_chunk((0, 0), b"packed")
    with pytest.raises(InputError, match=r"is compressed with .*32001.*zlib"):
        load(town("plain"), demand=tmp_path / "demand.omx")
