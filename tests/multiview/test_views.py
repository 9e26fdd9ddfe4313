import numpy as np
import pytest

from editors.errors import VisCtrlError
from multiview.pictures.views import SequenceViews
from scenes.media.pictures import Part, PictureViews


def named(form, first):
    return PictureViews([form.format(number) for number in range(first, first + 8)])


@pytest.mark.parametrize(
    ("form", "first", "at", "index"),
    [
        ("{:04d}.png", 1001, 1003, 2),
        ("{:04d}.png", 1001, 3, 3),
        ("{:04d}.png", 1001, "0003", 3),
        ("{:04d}.png", 1, "0003", 2),
        ("{:04d}.png", 1, "0003.png", 2),
        ("{:04d}.png", 1, "03", 3),
        ("{}.png", 1, 3, 3),
        ("{}.png", 1, "3", 3),
        ("{}.png", 1, 8, 7),
        ("shot.{}.exr", 1001, 1003, 2),
    ],
)
def test_what_at_means(form, first, at, index):
    assert named(form, first).index_of(at) == index


@pytest.mark.parametrize(("at", "message"), [(8, "no view 8"), (-1, "no view -1"), ("009", "no view"), ("a", "named")])
def test_a_view_that_is_not_there(at, message):
    with pytest.raises(VisCtrlError, match=message):
        named("{}.png", 1001).index_of(at)


def test_a_part_looks_names_up_in_the_whole_clip():
    assert Part(SequenceViews([np.zeros((2, 2, 3), np.uint8)] * 20), 8, 20).index_of("010") == 2
    part = Part(named("{}.png", 1001), 2, 5)
    assert part.index_of(1004) == 1
    with pytest.raises(VisCtrlError, match="outside --start and --end, which hold frames 2 to 4"):
        part.index_of("1001.png")
