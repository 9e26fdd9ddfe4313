import pytest

from tests.scenes import synthetic
from visctrl import edit_scene


@pytest.fixture(autouse=True)
def _short_film(monkeypatch):
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 6)


@pytest.fixture
def capture(tmp_path):
    return synthetic.make_capture(tmp_path / "capture")


@pytest.fixture
def edit(capture, tmp_path):
    """Runs a quick edit of the capture's true splats, with its true masks; keywords replace any of that."""

    def run(source=capture, output=tmp_path / "out", **options):
        given = {"splats": capture / "splats.ply", "mask": capture / "masks", "reference": capture / "reference.png"}
        chosen = given | {"iterations": 40} | synthetic.QUICK_DIFFUSION | options
        return edit_scene(source, output, **{name: value for name, value in chosen.items() if value is not None})

    return run
