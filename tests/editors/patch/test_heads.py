import numpy as np
import pytest
import skimage.data

from editors.base import EditRequest, Reference
from editors.patch.anatomy import heads
from editors.pixels.filters import luminance
from tests.editors.patch.test_editor import BLUE, BODY, GREY, editor

PORTRAIT = skimage.data.astronaut()[10:260, 120:340] / np.float32(255)
FACE = np.s_[75:160, 70:140]


def edited(picture, reference):
    return editor(reference, tokens=500).edit([EditRequest(picture, np.ones(picture.shape[:2], bool))])[0]


def test_a_cat_keeps_its_eyes_and_nothing_else_of_its_forehead():
    spared = edited(skimage.data.chelsea() / np.float32(255), BLUE).spared
    assert spared[105:125, 160:185].mean() > 0.9 and spared[125:145, 308:325].mean() > 0.9
    assert not spared[:70].any()


def test_a_subject_without_a_face_spares_nothing():
    assert editor(BLUE).edit([EditRequest(GREY, BODY)])[0].spared is None


@pytest.mark.parametrize("tone", [0.55, 1.0])
def test_a_face_keeps_its_features_in_another_persons_skin(tone):
    other = heads.person()
    result = edited(PORTRAIT, Reference(other.picture * np.float32(tone), other.parts >= 0))
    before, after = luminance(PORTRAIT)[FACE], luminance(result.picture)[FACE]
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.9
    assert np.median(after) == pytest.approx(0.7 * tone, abs=0.12)


def test_a_face_under_a_pattern_keeps_its_eyes():
    result = edited(PORTRAIT, BLUE)
    assert result.spared[87:95, 76:92].max() > 0.8 and result.spared[90:98, 119:135].max() > 0.8
    assert result.picture[FACE][..., 2].mean() > 2 * result.picture[FACE][..., 0].mean()
