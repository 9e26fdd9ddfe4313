import numpy as np

from editors.pixels.filters import grow, shrink
from scenes.media.pictures import read_picture, write_png
from tests.scenes.editing.test_scene_edit import CAMERAS, is_blue, rows_of, subject_share, view_of
from tests.visctrl.test_passes import passes_of, recombined


def test_a_decal_sticks_to_the_gaussians_under_it_and_its_passes_recombine(edit, capture, tmp_path):
    write_png(tmp_path / "blue.png", np.full((16, 16, 3), (0, 0, 255), np.uint8))
    ball = subject_share(CAMERAS[3]) > 0.5
    (y, x), half = np.argwhere(ball).mean(0), 0.25 * np.sqrt(ball.sum())
    corners = [x - half, y - half, x + half, y - half, x + half, y + half, x - half, y + half]
    options = {"decal": tmp_path / "blue.png", "corners": corners, "save_passes": tmp_path / "out/passes"}
    edit(mask=None, reference=None, at=3, **options)
    areas = []
    for index, camera in enumerate(CAMERAS):
        passes, name = passes_of(tmp_path / "out/passes", f"{index:03d}"), f"images/{index:03d}.png"
        source, output = (read_picture(folder / name)[0] for folder in (capture, tmp_path / "out/dataset"))
        assert np.abs(recombined(source, *passes) - output).max() < 1 / 255
        decal = passes[0][..., 0] > 0.5
        areas.append(decal.sum() / (2 * half) ** 2)
        assert not (decal & ~grow(subject_share(camera) > 0.5, 1)).any()
        if index in (2, 3, 4):
            assert is_blue(view_of(tmp_path / "out/splats.ply", camera)[shrink(decal, 1)]).mean() > 0.9
    assert min(areas[2:5]) > 0.5 and areas[3 + len(CAMERAS) // 2] == 0
    assert len(rows_of(capture / "splats.ply") & rows_of(tmp_path / "out/splats.ply")) > 1000
