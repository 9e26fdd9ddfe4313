import numpy as np

from editors.pixels.filters import overlap
from multiview.finders.leaps import Leaps
from multiview.running.run import Run
from multiview.settings import Settings
from multiview.subjects.selection import select_all
from multiview.subjects.tracking import track
from scenes.media.io import Part, open_clip
from scenes.media.pictures import MediaFiles
from tests.multiview.rendered import render
from visctrl.examples.media import BUNNY, demo_clip


def followed(frames, truths):
    """The masks, and the frames that a follower which is always right remembers."""
    asked = []

    class Oracle:
        def follow(self, frame):
            asked.append([frame is each for each in frames].index(True))
            return truths[asked[-1]]

        def take_back(self):
            asked.pop()

    leaps, masks = Leaps(Oracle(), [(frames[0], truths[0])]), [truths[0]]
    while len(masks) < len(frames):
        masks += leaps.follow(frames[len(masks) : len(masks) + leaps.reach])
    return masks, asked


def test_a_calm_subject_is_looked_for_in_every_third_frame():
    clip = render(11)
    masks, asked = followed(list(clip.frames), clip.masks)
    assert asked == [1, 4, 7, 10]
    assert min(map(overlap, masks, clip.masks, strict=True)) > 0.97


def test_a_change_that_flow_does_not_explain_is_found_in_its_own_frame():
    clip = render(11, speed=0)
    truths = [mask & ((np.arange(480) < 110) | (index >= 6)) for index, mask in enumerate(clip.masks)]
    masks, asked = followed(list(clip.frames), truths)
    assert {5, 6} <= set(asked) and asked == sorted(set(asked))
    assert min(map(overlap, masks, truths, strict=True)) > 0.97


def test_views_that_are_far_apart_are_all_looked_at():
    clip = render(1)
    frames, truths = (
        [np.roll(each[0], 150 * (index % 2), 1) for index in range(5)] for each in (clip.frames, clip.masks)
    )
    truths = [mask & (np.arange(mask.shape[0])[:, None] > 25 * index + 40) for index, mask in enumerate(truths)]
    assert followed(frames, truths)[1] == [1, 2, 3, 4]


def test_a_thin_part_that_swings_is_not_lost_in_a_leap():
    clip, run = open_clip(demo_clip()), Run(Settings(box=BUNNY["box"]), MediaFiles())
    views = Part(clip, BUNNY["at"], 56)
    ear = track(views, run.settings, select_all(views, run.settings, run), run)[len(views) - 1][85:112, 325:410]
    assert ear.mean() > 0.6
