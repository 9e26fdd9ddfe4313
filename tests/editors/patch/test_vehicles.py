import numpy as np
import pytest
import skimage.data

from editors.base import EditRequest, Reference
from editors.networks.devices import choose_compute
from editors.networks.dino import Dino
from editors.networks.models import SHARED
from editors.patch.anatomy import cars
from editors.patch.anatomy.fittings import find_fittings
from editors.patch.anatomy.respray import is_plain, tones_between
from editors.patch.parts import Described
from editors.pixels.filters import resize, shrink, toned
from multiview.pictures.layers import composite, to_frame
from scenes.media.io import open_clip
from scenes.media.pictures import list_pictures, read_mask, read_picture, write_png
from tests.editors.patch.test_editor import BLUE, editor
from tests.multiview.rendered import edit, write_masks

SHADES = np.linspace(0.3, 1, 500, dtype=np.float32)[:, None]


def test_tones_rise_with_brightness_and_turn_the_old_paint_into_the_new():
    old, new = SHADES * np.float32([0.5, 0.5, 0.5]), SHADES * np.float32([0.9, 0.7, 0.1])
    tones = tones_between(old, new)
    assert np.diff(tones, axis=0).min() >= 0
    assert np.abs(toned(old[None], tones)[0] - new).mean() < 0.02


def test_the_noise_of_black_paint_is_not_raised_to_the_new_paints_contrast():
    old = 0.05 + 0.01 * SHADES * np.ones(3, np.float32)
    assert toned(old[None], tones_between(old, SHADES * np.ones(3, np.float32))).std() < 4 * old.std()


def test_one_hue_in_any_light_is_plain_and_two_are_not():
    red, blue = SHADES * np.float32([0.8, 0.1, 0.1]), SHADES * np.float32([0.1, 0.1, 0.8])
    assert is_plain(red) and not is_plain(np.vstack([red, blue]))


@pytest.mark.parametrize("name", ["chelsea", "astronaut", "coffee"])
def test_other_subjects_have_no_fittings(name):
    picture, dino = (
        getattr(skimage.data, name)() / np.float32(255),
        SHARED.get(Dino, "facebook/dinov2-small", choose_compute()),
    )
    assert find_fittings(Described.of(picture, np.ones(picture.shape[:2], bool), dino, 400), dino) is None


@pytest.mark.parametrize("look", ["car_yellow_classic", "car_orange_racer", "zebra"])
def test_a_cars_wheels_and_windows_stay_and_its_doors_are_painted(data, look):
    crop = np.s_[160:375, 235:705]
    source = open_clip(data / "clips" / "car-roundabout.mp4").frame(0)[crop] / np.float32(255)
    mask = read_mask(list_pictures(data / "masks" / "car-roundabout")[0])[crop]
    photo = read_picture(data / "references" / look / "00.jpg")[0]
    reference = Reference(photo, read_mask(data / "reference-masks" / f"{look}.png"))
    [result] = editor(reference, tokens=900).edit([EditRequest(source, mask)])
    door = np.s_[100:140, 160:260]
    assert result.spared[140:180, 305:345].mean() > 0.95 and result.spared[40:65, 110:155].mean() > 0.9
    assert result.spared[door].mean() < 0.05 and np.abs(result.picture - source)[door].mean() > 0.12
    assert (result.tones is not None) == (look == "car_yellow_classic")


def test_fittings_can_be_painted_too():
    car = cars.side()
    assert editor(BLUE, keep_parts=False).edit([EditRequest(car.picture, car.parts >= 0)])[0].spared is None


@pytest.mark.parametrize("strength", [1, 0.5])
def test_a_respray_follows_a_moving_highlight_through_a_clip(tmp_path, strength):
    car, blue = cars.side(), cars.front()
    write_png(tmp_path / "blue.png", to_frame(np.dstack([blue.picture, blue.parts >= 0])))
    doors, wheels = (resize(shrink(each, 10), (480, 216)) for each in (car.box(260, 170, 80, 50), car.parts == 1))
    gleams = [resize(np.exp(-(((car.x - 200 - 20 * time) / 10) ** 2)), (480, 216)) for time in range(7)]
    frames = [to_frame(resize(car.picture, (480, 216)) + 0.2 * (gleam * doors)[..., None]) for gleam in gleams]
    masks = write_masks(tmp_path / "masks", [resize(car.parts >= 0, (480, 216))] * 7)
    edits, _ = edit(
        frames, mask=masks, reference=tmp_path / "blue.png", strength=strength, key_views={"longest_gap": 4}
    )
    for frame, view, gleam in zip(frames, edits, gleams, strict=True):
        result = composite(frame, view.layer).astype(float)
        redness = (result[doors, 0] - result[doors, 2]).mean()
        assert redness < -50 if strength == 1 else abs(redness) < 35
        assert result[doors & (gleam > 0.8)].mean() > result[doors & (gleam < 0.1)].mean() + 10
        assert np.median(np.abs(result - frame)[wheels]) == 0
