import os

import numpy as np
import pytest

from editors.errors import VisCtrlError
from multiview.store import Store, digest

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
    monkeypatch.setenv("VISCTRL_CACHE_GB", "0.0025")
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
