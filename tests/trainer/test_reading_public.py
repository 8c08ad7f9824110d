import functools
import hashlib
import http.server
import os
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest

from runtime.errors import InputError
from tests.reading import CLEAN, CLEAN_ROWS, rows_of
from trainer.reading import ReadOptions, public, read_catalogue, read_log


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """A made-up data set named `tiny`."""
    path = tmp_path / "served" / "tiny.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as packed:
        packed.writestr("tiny/log.csv", CLEAN)
    data_set = public.DataSet(path.name, hashlib.sha256(path.read_bytes()).hexdigest(), "log.csv", "A paper.", "Free.")
    monkeypatch.setitem(public.DATA_SETS, "tiny", data_set)
    monkeypatch.setenv("CARS_CACHE", str(tmp_path / "cache"))
    return path


@pytest.fixture
def publisher(archive, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=archive.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(public, "PUBLISHER_URL", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


def test_a_download_is_cached_and_shows_citation_and_terms(archive, publisher):
    reading = read_log("Tiny")
    assert (rows_of(reading.log), reading.log.source) == (CLEAN_ROWS, "tiny")
    assert reading.summary.endswith("Cite: A paper.\nTerms: Free.")
    archive.unlink()
    assert rows_of(read_log("tiny").log) == CLEAN_ROWS


def test_a_damaged_cache_is_downloaded_again(tmp_path, publisher):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "tiny.zip").write_bytes(b"half")
    assert rows_of(read_log("tiny").log) == CLEAN_ROWS


def test_a_bad_download_is_refused_and_not_kept(tmp_path, archive, publisher):
    archive.write_bytes(archive.read_bytes() + b"altered")
    with pytest.raises(InputError, match="wrong checksum"):
        read_log("tiny")
    archive.unlink()
    with pytest.raises(InputError, match=r"Cannot download .*404.*--archives"):
        read_log("tiny")
    assert list((tmp_path / "cache").iterdir()) == []


def test_an_archive_in_a_local_folder_is_checked_too(archive):
    options = ReadOptions(archives=archive.parent)
    assert rows_of(read_log("tiny", options).log) == CLEAN_ROWS
    archive.write_bytes(b"other")
    with pytest.raises(InputError, match="wrong checksum"):
        read_log("tiny", options)
    archive.unlink()
    with pytest.raises(InputError, match=r"has no tiny\.zip"):
        read_log("tiny", options)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match=r"neither a file nor a public data set \(depaulmovie, incarmusic"):
        read_log("frape")


@pytest.fixture
def data():
    if "CARS_DATA" not in os.environ:
        pytest.skip("CARS_DATA does not name a folder with the public data sets")
    return Path(os.environ["CARS_DATA"])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("depaulmovie", (5043, 97, 79, 3)),
        ("incarmusic", (4012, 42, 139, 8)),
        ("tijuana", (896, 49, 40, 1)),
        ("frappe", (96203, 957, 4082, 7)),
        ("tripadvisor", (14175, 2371, 2269, 1)),
    ],
)
def test_a_published_archive_reads_like_its_tidy_copy(data, name, sizes):
    log = read_log(name, ReadOptions(archives=data / "published")).log
    tidy = read_log(data / "folds" / f"{name}.csv", keep=["fold", "pair_fold"]).log
    assert (len(log), len(log.users), len(log.items), len(log.dimensions)) == sizes
    assert (log.users, log.items, log.scale) == (tidy.users, tidy.items, tidy.scale)
    for field in ("user", "item", "rating", "uses", "conditions"):
        np.testing.assert_array_equal(getattr(log, field), getattr(tidy, field))


def test_the_fixed_folds_are_rebuilt_from_the_archives(data, tmp_path):
    from benchmarks.rebuild import rebuild

    rebuild(data / "published", tmp_path)
    rebuilt, fixed = ({file.name: file.read_bytes() for file in (top / "folds").iterdir()} for top in (tmp_path, data))
    assert rebuilt == fixed


def test_the_other_published_files(data):
    q8 = read_log(data / "published/Restaurant_TijuanaRestaurant.zip/Q8.xlsx").log
    assert (len(q8), len(q8.users), len(q8.items), q8.label_counts) == (1422, 50, 40, [6])
    apps = read_catalogue(data / "published/Mobile_Frappe.zip")
    assert (len(apps), apps["0"].tags) == (4082, ("Productivity",))
    inter = read_log(data / "formats/depaulmovie.inter").log
    assert (len(inter), inter.dimensions) == (5043, ["time", "location", "companion"])


def test_carskits_three_layouts_hold_the_same_events(data):
    def events(layout):
        rows = rows_of(read_log(data / "formats" / f"train_{layout}.csv").log)
        return sorted((*row[:3], sorted(f"{name}={label}".lower() for name, label in row[3].items())) for row in rows)

    assert len(events("compact")) == 20
    assert events("loose") == events("compact") == events("binary")
