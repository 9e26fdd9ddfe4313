import pytest

from tests.visctrl import stand_ins


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    """The working folder, holding the drawn stand-ins."""
    monkeypatch.chdir(stand_ins.write_into(tmp_path / "drawn"))
    return tmp_path / "drawn"


@pytest.fixture(scope="session")
def small_scene(tmp_path_factory):
    """A capture's folder, its Gaussians, and the subject's box in view 0."""
    from multiview.pictures.geometry import Box
    from tests.scenes.synthetic import CAMERAS, make_capture, subject_share

    folder = make_capture(tmp_path_factory.mktemp("scene") / "balls")
    return folder, folder / "splats.ply", Box.around(subject_share(CAMERAS[0]) > 0.5)
