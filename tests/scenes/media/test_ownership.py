"""A folder is replaced only if the product wrote it, and nothing else is ever removed from one."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from editors.errors import VisCtrlError
from scenes.media.outputs import atomic_files, atomic_output, check_output, places
from scenes.media.outputs.ownership import MANIFEST
from tests.scenes.media.folders import snapshot


def fill(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def write(folder, names=("0.png", "cam/é.png"), text="old", overwrite=True):
    with atomic_output(folder, overwrite) as made:
        fill(made, names, text)
    return folder


def write_frames(folder, names, text, claimed=(), overwrite=True):
    with atomic_files(folder, [*names, *claimed], overwrite) as made:
        fill(made, names, text)


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("[!.]*.*")}


def assert_refused(folder, message):
    before = snapshot(folder.parent)
    with pytest.raises(VisCtrlError, match=message):
        write(folder)
    assert snapshot(folder.parent) == before


def test_its_own_folder_is_replaced_wherever_it_was_copied(tmp_path):
    copy = shutil.copytree(write(tmp_path / "out"), tmp_path / "copy", copy_function=shutil.copyfile)
    fill(copy, [".DS_Store", "cam/Thumbs.db", "._0.png"], "litter")
    (copy / "cam/é.png").rename(copy / "cam/e\u0301.png")
    with pytest.raises(VisCtrlError, match="Add --overwrite"):
        write(copy, overwrite=False)
    (tmp_path / "link").symlink_to(copy)
    write(tmp_path / "link", ["1.png"], "new")
    assert texts(copy) == {"1.png": "new"} and (tmp_path / "link").is_symlink()


def test_an_empty_folder_needs_no_overwrite(tmp_path):
    assert texts(write(fill(tmp_path / "out", [".DS_Store"], ""), ["0.png"], overwrite=False)) == {"0.png": "old"}


def fix_keeping_size_and_date(folder):
    before = (folder / "0.png").stat()
    (folder / "0.png").write_text("fix")
    os.utime(folder / "0.png", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        fix_keeping_size_and_date,
        lambda folder: fill(folder, ["1.png"], "old"),
        lambda folder: fill(folder, ["cam/.notes"], "mine"),
        lambda folder: fill(folder, ["Thumbs.db/thesis.txt"], "mine"),
        lambda folder: (folder / "link").symlink_to(folder.parent),
        lambda folder: write(folder / "another result"),
        lambda folder: (folder / MANIFEST).unlink(),
        lambda folder: (folder / MANIFEST).write_bytes(b"\xff\0../*\n*\n"),
    ],
)
def test_a_folder_with_anything_else_in_it_is_kept(change, tmp_path):
    change(write(tmp_path / "out"))
    assert_refused(tmp_path / "out", "no record of writing")


def test_a_manifest_vouches_for_no_other_files(tmp_path):
    plates = fill(tmp_path / "plates", ["0.png"], "mine")
    shutil.copy(write(tmp_path / "out") / MANIFEST, plates)
    assert_refused(plates, r"0\.png")


def test_a_file_added_while_the_job_runs_is_kept(tmp_path):
    folder = write(tmp_path / "out", ["0.png"])
    with pytest.raises(VisCtrlError, match=r"late\.txt"), atomic_output(folder, True) as made:
        fill(made, ["0.png"], "new")
        fill(folder, ["late.txt"], "mine")
    assert texts(folder) == {"0.png": "old", "late.txt": "mine"}


def test_a_file_and_a_folder_never_replace_each_other(tmp_path):
    assert_refused(fill(tmp_path, ["notes"], "mine") / "notes", "is a file, and this output is a folder")
    with pytest.raises(VisCtrlError, match="is a folder"), atomic_output(write(tmp_path / "a.png"), True) as made:
        made.write_text("new")
    assert len(texts(tmp_path / "a.png")) == 2


@pytest.mark.parametrize("name", [".out.partial/thesis.txt", ".out.partial", ".out.lock"])
def test_a_users_file_under_a_scratch_name_is_kept(name, tmp_path):
    assert_refused(fill(tmp_path, [name], "mine") / "out", "in the way")


KILLED_IN_THE_SWAP = """
import os, signal, sys
from pathlib import Path
from scenes.media.outputs import atomic_output

with atomic_output(Path(sys.argv[1]), True) as made:
    made.mkdir()
    Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_between_the_two_renames_loses_nothing(tmp_path):
    folder = write(tmp_path / "out")
    before = snapshot(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED_IN_THE_SWAP, folder]).returncode == -signal.SIGKILL
    assert not folder.exists()
    with pytest.raises(VisCtrlError, match="Add --overwrite"):
        write(folder, overwrite=False)
    assert snapshot(tmp_path) == before


def test_ctrl_c_between_the_two_renames_loses_nothing(tmp_path, monkeypatch):
    folder = write(tmp_path / "out")
    before = snapshot(tmp_path)
    monkeypatch.setattr(Path, "replace", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        write(folder, text="new")
    assert snapshot(tmp_path) == before


def test_frames_share_a_folder_and_replace_only_their_own(tmp_path):
    fill(tmp_path, ["plate.1.png"], "mine")
    write_frames(tmp_path, ["a.1.png", "a.2.png"], "old", overwrite=False)
    write_frames(tmp_path, ["b.1.png"], "other", overwrite=False)
    with pytest.raises(VisCtrlError, match="Add --overwrite"):
        check_output(tmp_path / "a.%d.png")
    write_frames(tmp_path, ["a.1.png"], "new", claimed=["a.2.png"])
    fill(tmp_path, ["b.1.png"], "fixed")
    for name in ("plate", "b"):
        with pytest.raises(VisCtrlError, match="no record"):
            check_output(tmp_path / f"{name}.%d.png", overwrite=True)
        with pytest.raises(VisCtrlError, match="no record"):
            write_frames(tmp_path, [f"{name}.1.png"], "new")
    assert texts(tmp_path) == {"plate.1.png": "mine", "a.1.png": "new", "b.1.png": "fixed"}


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("out", "out/%d.png"),
        ("out/0.png", "out/%d.png"),
        ("out/#.png", "out/%d.png"),
        ("out/%d.png", "out/0.png"),
        ("out/edit.%d.png", "out"),
        ("out", "links"),
        ("out", ".out.partial/out"),
    ],
)
def test_an_input_is_kept_even_if_the_product_wrote_it(output, source, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.png").symlink_to(write(tmp_path / "out") / "0.png")
    with pytest.raises(VisCtrlError, match="overwrite the input"):
        check_output(tmp_path / output, [tmp_path / source], overwrite=True)


def test_new_names_are_one_place_only_where_the_disk_ignores_case(tmp_path, monkeypatch):
    (tmp_path / "probe").touch()
    assert places.ignores_case(tmp_path) == (tmp_path / "PROBE").exists()
    for ignores in (False, True):
        monkeypatch.setattr(places, "ignores_case", lambda _, answer=ignores: answer)
        assert bool(places.Places([(tmp_path / "Out/a.png", 1)]).inside(tmp_path / "out")) == ignores


@pytest.fixture
def format_1_scene(tmp_path):
    names = ["splats.ply", "original.ply", "run/config.yml", "run/dataparser_transforms.json"]
    names += ["run/nerfstudio_models/step-000029999.ckpt", "dataset/images/a.jpg", "dataset/masks/a.png"]
    frames = [{"file_path": "images/a.jpg", "subject_mask_path": "masks/a.png"}]
    fill(tmp_path / "out", ["dataset/transforms.json"], json.dumps({"frames": frames}))
    return fill(tmp_path / "out", [*names, "dataset/points.ply", "before_after.mp4"], "old")


def test_a_scene_from_before_manifests_is_known_by_its_layout(format_1_scene):
    assert texts(write(format_1_scene, ["splats.ply"], "new")) == {"splats.ply": "new"}


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: fill(folder, ["dataset/images/b.jpg"], "mine"),
        lambda folder: os.utime(folder / "dataset/masks/a.png", (2**32, 2**32)),
        lambda folder: (folder / "run/config.yml").unlink(),
        lambda folder: fill(folder, ["dataset/transforms.json"], '{"frames": [3]}'),
    ],
)
def test_such_a_scene_is_kept_once_it_has_changed(change, format_1_scene):
    change(format_1_scene)
    assert_refused(format_1_scene, "no record of writing")
