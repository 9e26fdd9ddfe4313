import zipfile

import pytest

from editors.errors import VisCtrlError
from visctrl.page.inputs.uploads import Uploads


@pytest.fixture
def uploads(tmp_path):
    (tmp_path / "temporary" / "working").mkdir(parents=True)
    return Uploads(tmp_path / "temporary" / "working")


def unpacked(uploads, entries):
    with zipfile.ZipFile(uploads.place("one", "capture.ZIP"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    uploads.finish("one", check=str)
    return uploads["one"]


def test_a_zip_is_unwrapped_to_what_it_holds(uploads):
    entries = {"fox/transforms.json": "{}", "fox\\images\\1.jpg": "one", "__MACOSX/fox/._1.jpg": "", ".DS_Store": ""}
    folder = unpacked(uploads, entries)
    assert folder.name == "fox" and folder.is_relative_to(uploads.folder)
    assert (folder / "images" / "1.jpg").read_text() == "one"


def test_a_zip_of_loose_files_is_named_after_itself(uploads):
    assert unpacked(uploads, {"1.jpg": "", "2.jpg": ""}).name == "capture"


def test_a_folders_files_keep_their_places_and_then_never_change(uploads):
    for name in "images", "images_2":
        uploads.place("one", f"fox/{name}/1.jpg").write_text(name)
    uploads.finish("one", check=str)
    assert (uploads["one"] / "images_2" / "1.jpg").read_text() == "images_2"
    with pytest.raises(VisCtrlError, match="finished"):
        uploads.place("one", "fox/images/1.jpg")


@pytest.mark.parametrize("name", ["../out.txt", "a/../../out.txt", "..\\out.txt", "{tmp}/out.txt", "C:\\out.txt"])
def test_nothing_is_written_outside_an_uploads_folder(tmp_path, uploads, name):
    with pytest.raises(VisCtrlError, match="outside"):
        uploads.place("other", name.format(tmp=tmp_path))
    with pytest.raises(VisCtrlError, match="outside"):
        unpacked(uploads, {"fine.txt": "", name.format(tmp=tmp_path): ""})
    assert not list(tmp_path.rglob("*.txt"))


def test_a_zip_that_unpacks_too_large_is_refused(uploads, monkeypatch):
    monkeypatch.setattr("visctrl.page.inputs.uploads.MAX_UPLOAD_BYTES", 1000)
    with pytest.raises(VisCtrlError, match="unpacks to more than"):
        unpacked(uploads, {"a": "0" * 600, "b": "0" * 600})
    assert not list(uploads.folder.iterdir())


def test_a_broken_zip_is_named(uploads):
    uploads.place("one", "a.zip").write_text("no zip")
    with pytest.raises(VisCtrlError, match=r"Can't unpack a\.zip"):
        uploads.finish("one", check=str)
