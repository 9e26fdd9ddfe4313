import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from editors.errors import VisCtrlError
from scenes.capture.alignment import line_up, with_other_axes
from scenes.capture.formats import read_cameras
from scenes.splats.camera import Similarity
from scenes.splats.files import read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.paths import focus_of, orbit
from tests.scenes.synthetic import CENTRE, REST, SUBJECT
from visctrl.examples.scene import ring, write_capture

SCENE = Splats.joined([SUBJECT, REST])
KNOWN = [[Similarity()], with_other_axes([Similarity()])]


def capture_of(folder, splats, cameras):
    write_capture(folder, splats[:1], splats[1:], cameras)
    return read_cameras(folder / "transforms.json")


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return capture_of(tmp_path_factory.mktemp("capture"), SCENE, ring(4, (192, 144), CENTRE))


def about(centre, degrees=(0, 0, 0), scale=1.0, shift=(0, 0, 0)):
    turn = Similarity(Rotation.from_euler("xyz", degrees, degrees=True).as_matrix(), scale=scale)
    return Similarity(offset=-np.array(centre)).then(turn).then(Similarity(offset=np.add(centre, shift)))


@pytest.mark.parametrize("degrees", [(0, 0, 0), (180, 0, 0), (0, 0, 180), (-90, 0, 0)])
def test_other_axes_are_found(capture, degrees):
    change = about((0, 0, 0), degrees)
    assert np.allclose(line_up(capture, SCENE.moved(change), KNOWN, "a.spz").matrix, change.matrix)


@pytest.mark.parametrize(
    "misfit",
    [
        {"degrees": (0, 0, 40)},
        {"degrees": (54, 0, 72)},
        {"degrees": (0, 0, 3)},
        {"scale": 1.05},
        {"shift": (0.06, 0, 0)},
    ],
)
def test_splats_that_were_moved_are_refused_even_if_the_subject_stays_in_place(capture, misfit):
    with pytest.raises(VisCtrlError, match="don't line up"):
        line_up(capture, SCENE.moved(about(CENTRE, **misfit)), KNOWN, "a.ply")


@pytest.mark.parametrize("part", [SUBJECT, SCENE])
def test_cropped_blurred_and_darker_splats_still_fit(capture, part):
    rough = part.map(torch.clone)
    # Fainter too, or the nearer Gaussians would cover the farther ones, and so shift the pattern.
    rough.scales.add_(0.3)
    rough.opacities.sub_(3)
    rough.features_dc.sub_(0.3)
    for splats in (part, rough):
        assert line_up(capture, splats, KNOWN, "a.ply") is KNOWN[0][0]


def test_a_real_object_alone_is_not_recognised_by_its_own_outline(data, tmp_path):
    file = read_splats(data / "splats/plush-dog.ply")
    dog = file.splats()
    capture = capture_of(tmp_path, dog, orbit(dog, file.up, [(15, 4)], 192))
    flip, centre = about((0, 0, 0), (180, 0, 0)), focus_of(capture.cameras)
    assert np.allclose(line_up(capture, dog.moved(flip), KNOWN, "a.spz").matrix, flip.matrix)
    for change in (about((0, 0, 0), (80, 10, 35), 2), about(centre, (0, 10, 0)), about(centre, scale=0.9)):
        with pytest.raises(VisCtrlError, match="don't line up"):
            line_up(capture, dog.moved(change), KNOWN, "a.ply")
