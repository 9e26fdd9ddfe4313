import zipfile

import pytest

from editors.errors import VisCtrlError
from visctrl.page import uploads


@pytest.fixture
def tab(tmp_path):
    (tmp_path / "working" / "tab").mkdir(parents=True)
    return tmp_path / "working" / "tab"


def zipped(tmp_path, entries):
    with zipfile.ZipFile(tmp_path / "capture.ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return [tmp_path / "capture.ZIP"]


def test_a_zip_is_unwrapped_to_what_it_holds(tmp_path, tab):
    entries = {"fox/transforms.json": "{}", "fox\\images\\1.jpg": "one", "__MACOSX/fox/._1.jpg": "", ".DS_Store": ""}
    folder = uploads.receive(zipped(tmp_path, entries), tab)
    assert folder.name == "fox" and folder.is_relative_to(tab)
    assert (folder / "images" / "1.jpg").read_text() == "one"


def test_a_folders_files_go_back_to_their_places(tmp_path, tab):
    files = [tmp_path / name for name in ("fox%2Fimages%2F1.jpg", "fox%2Fimages_2%2F1.jpg")]
    for file in files:
        file.write_text(file.name)
    folder = uploads.receive(files, tab)
    assert [(folder / name / "1.jpg").read_text() for name in ("images", "images_2")] == [file.name for file in files]


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{tmp}/out.txt", "C:\\out.txt"])
def test_a_zip_writes_nothing_outside_its_folder(tmp_path, tab, name):
    with pytest.raises(VisCtrlError, match="outside"):
        uploads.receive(zipped(tmp_path, {"fine.txt": "", name.format(tmp=tmp_path): ""}), tab)
    assert not list(tmp_path.rglob("*.txt"))


def test_a_zip_that_unpacks_too_large_is_refused(tmp_path, tab, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 1000)
    with pytest.raises(VisCtrlError, match="unpacks to more than"):
        uploads.receive(zipped(tmp_path, {"a": "0" * 600, "b": "0" * 600}), tab)
    assert not list(tab.iterdir())


def test_a_broken_zip_is_named(tmp_path, tab):
    (tmp_path / "a.zip").write_text("no zip")
    with pytest.raises(VisCtrlError, match=r"Can't unpack a\.zip"):
        uploads.receive([tmp_path / "a.zip"], tab)
