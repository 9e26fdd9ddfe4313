from dataclasses import replace

import numpy as np
import pytest

from editors.errors import VisCtrlError
from multiview.running.run import Run
from multiview.settings import Settings, Subject
from scenes.capture.opening import open_capture
from scenes.editing.views import _Tour
from scenes.media.pictures import MediaFiles, PictureViews, list_pictures, read_mask, write_png
from tests.scenes.synthetic import is_blue


def test_what_is_kept_stays_in_its_own_view_of_a_scene(edit, capture, tmp_path):
    (tmp_path / "kept").mkdir()
    masks = list_pictures(capture / "masks")
    for index, path in enumerate(masks):
        write_png(tmp_path / "kept" / path.name, read_mask(path) & (index == 4))
    edit(reference=None, colour="blue", keep_mask=tmp_path / "kept", iterations=2)
    before, after = (PictureViews(list_pictures(each / "images")) for each in (capture, tmp_path / "out/dataset"))
    kept = read_mask(masks[4])
    assert np.array_equal(after.frame(4)[kept], before.frame(4)[kept])
    assert is_blue(after.frame(5))[read_mask(masks[5])].mean() > 0.5


@pytest.mark.parametrize("place", [{"keep": (9, 9)}, {"corners": (0, 0, 9, 0, 9, 9, 0, 9)}])
def test_a_place_in_a_view_without_a_camera_is_not_moved_to_another(capture, place):
    whole = open_capture(capture, Run(Settings(), MediaFiles()))
    tour = _Tour(replace(whole, shots=[shot for shot in whole.shots if shot.number != 4]))
    assert tour.shots[tour.renumbered(Subject(at=4)).at].number in (3, 5)
    with pytest.raises(VisCtrlError, match="No camera was found for view 4"):
        tour.renumbered(Subject(at=4, **place))
