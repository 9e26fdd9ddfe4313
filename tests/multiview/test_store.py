import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.errors import VisCtrlError
from multiview.running import provenance
from multiview.running.store import Store, digest

MEGABYTE = {"values": np.zeros(10**6, np.uint8)}


def test_work_is_found_again_by_its_inputs_content(tmp_path):
    file = tmp_path / "reference"
    file.write_text("one")
    Store(tmp_path / "store").shelf("edit", file, 1).put("a", {"x": np.arange(3)})
    assert Store(tmp_path / "store").shelf("edit", file, 1).get("a")["x"].tolist() == [0, 1, 2]
    assert "a" not in Store(tmp_path / "store").shelf("edit", file, 2)
    file.write_text("two")
    assert "a" not in Store(tmp_path / "store").shelf("edit", file, 1)


def test_values_that_differ_in_shape_type_or_nesting_have_different_keys():
    values = [np.zeros((2, 3)), np.zeros((3, 2)), np.zeros((2, 3), int), [1, [2]], [[1], 2], "1", 1]
    assert len({digest(value) for value in values}) == len(values)


def test_the_oldest_idle_shelves_go_first_and_nothing_else_is_touched(tmp_path, monkeypatch):
    (tmp_path / "holiday").mkdir()
    store = Store(tmp_path)
    in_use = store.shelf("track", "in use")
    in_use.put(0, MEGABYTE)
    os.utime(in_use.folder, (0, 0))
    folders = []
    for age in (1, 2, 3):
        store.shelf("track", age).put(0, MEGABYTE)
        folders.append(store.shelf("track", age).folder)
        os.utime(folders[-1], (age, age))
    monkeypatch.setenv("VISCTRL_CACHE_GB", "0.0035")
    Store(tmp_path).shelf("track", "next job")
    assert [folder.exists() for folder in folders] == [False, True, True]
    assert 0 in in_use and (tmp_path / "holiday").exists()


def test_scratch_goes_with_its_owner_or_else_with_the_next_job(tmp_path):
    scratch = Store(tmp_path).scratch()
    scratch.put(0, MEGABYTE)
    folder = scratch.folder
    del scratch
    assert not folder.exists()
    folder.mkdir()
    Store(tmp_path).shelf("track")
    assert not folder.exists()


def test_an_entry_that_a_power_cut_left_empty_is_made_again(tmp_path):
    shelf = Store(tmp_path).shelf("plan")
    (shelf.folder / "keys.npz").touch()
    assert shelf.fetch("keys", lambda: {"x": np.ones(1)})["x"] == 1


def test_a_cache_that_cannot_be_written_names_the_fix(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VisCtrlError, match="VISCTRL_CACHE"):
        Store(tmp_path / "file" / "work").shelf("track")


@given(size=st.integers(0, 9000), before_end=st.integers(1, 40) | st.integers(1, 10000))
def test_an_entry_with_zeros_anywhere_is_made_again(tmp_path_factory, size, before_end):
    shelf, arrays = Store(tmp_path_factory.mktemp("store")).shelf("plan"), {"x": np.full(size, 7, np.uint8)}
    shelf.put("entry", arrays)
    content = bytearray((shelf.folder / "entry.npz").read_bytes())
    place = slice(max(0, len(content) - before_end), max(0, len(content) - before_end) + 4096)
    content[place] = bytes(len(content[place]))
    (shelf.folder / "entry.npz").write_bytes(content)
    assert digest(shelf.fetch("entry", lambda: arrays)) == digest(arrays)


def test_a_stored_file_is_written_again_only_if_it_is_damaged(tmp_path):
    shelf = Store(tmp_path).shelf("orbit")
    path = shelf.file("0.png", lambda path: path.write_text("first"))
    assert shelf.file("0.png", None).read_text() == "first"
    path.write_bytes(bytes(5))
    assert shelf.file("0.png", lambda path: path.write_text("again")).read_text() == "again"


@pytest.mark.parametrize(
    ("size", "kept"),
    [("10GB", 3), ("", 3), ("inf", 3), (" 2.5 mb ", 2), ("2MiB", 2), ("1500K", 1), ("1.5e-3", 1), ("0", 0)],
)
def test_the_size_limit_may_have_a_unit(tmp_path, monkeypatch, size, kept):
    for number in range(3):
        Store(tmp_path).shelf("track", number).put(0, MEGABYTE)
    monkeypatch.setenv("VISCTRL_CACHE_GB", size)
    Store(tmp_path).shelf("plan")
    assert len(list(tmp_path.glob("track-*"))) == kept


@pytest.mark.parametrize("size", ["ten", "1,5", "-1", "nan", "10 apples", "GB"])
def test_a_size_limit_that_is_no_size_is_named_at_once(monkeypatch, size):
    monkeypatch.setenv("VISCTRL_CACHE_GB", size)
    with pytest.raises(VisCtrlError, match=f"VISCTRL_CACHE_GB is '{size}'"):
        Store()


@pytest.mark.parametrize("key", [digest, provenance.model_key])
def test_a_folder_counts_whole(tmp_path, key):
    folder, linked = tmp_path / "folder", tmp_path / "elsewhere"
    for file in (folder / "left/a", linked / "a"):
        file.parent.mkdir(parents=True)
        file.write_text("one")
    (folder / "right").symlink_to(linked)
    (linked / "loop").symlink_to(folder)
    keys = [key(folder)]
    (folder / ".DS_Store").touch()
    assert key(folder) == keys[0]
    for file in (folder / "left/a", linked / "a"):
        file.write_text("other")
        assert key(folder) not in keys
        keys.append(key(folder))


def test_new_code_or_a_new_library_finds_no_old_work(tmp_path, monkeypatch, request):
    def key():
        provenance.source_key.cache_clear()
        provenance.library_versions.cache_clear()
        return Store(tmp_path / "store").shelf("edit").key

    request.addfinalizer(provenance.library_versions.cache_clear)
    source = tmp_path / "site/stages/deep/paint.py"
    source.parent.mkdir(parents=True)
    source.write_text("GAIN = 1")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])
    monkeypatch.setattr(provenance, "_PACKAGES", ("stages",))
    first = key()
    assert key() == first
    source.write_text("GAIN = 2")
    second = key()
    (tmp_path / "site/numpy-99.dist-info").mkdir()
    (tmp_path / "site/numpy-99.dist-info/METADATA").write_text("Name: numpy\nVersion: 99\n")
    os.utime(tmp_path / "site", (1, 1))
    assert len({first, second, key()}) == 3


def stored_bytes(root):
    return sum(file.stat().st_size for file in root.rglob("*") if file.is_file())


def test_a_running_job_clears_older_work_and_keeps_its_own_excess_elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("VISCTRL_CACHE_GB", "3.5MB")
    Store(tmp_path).shelf("track", "an old job").put(0, MEGABYTE)
    store = Store(tmp_path)
    for number in range(6):
        store.shelf("track", number % 2).put(number, MEGABYTE | {"number": np.array(number)})
        assert stored_bytes(tmp_path) <= 3.5e6
    assert [int(store.shelf("track", number % 2).get(number)["number"]) for number in range(6)] == list(range(6))
    assert 0 not in Store(tmp_path).shelf("track", "an old job")
    assert [number in Store(tmp_path).shelf("track", number % 2) for number in range(6)] == [True] * 3 + [False] * 3


def test_spare_work_displaces_no_other_and_is_the_first_to_go(tmp_path, monkeypatch):
    monkeypatch.setenv("VISCTRL_CACHE_GB", "2.5MB")
    Store(tmp_path).shelf("edit").put(0, MEGABYTE)
    spare = Store(tmp_path).spare("light")
    assert all(len(spare.fetch(number, lambda: MEGABYTE)["values"]) for number in range(3))
    assert [number in spare for number in range(3)] == [True, False, False]
    del spare
    Store(tmp_path).shelf("track").put(0, MEGABYTE)
    assert 0 in Store(tmp_path).shelf("edit") and 0 not in Store(tmp_path).spare("light")
