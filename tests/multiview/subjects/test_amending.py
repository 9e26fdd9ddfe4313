"""Corrections by clicks, and what the tracker holds on to or leaves out."""

import cv2
import numpy as np
import pytest

from editors.pixels.filters import overlap
from multiview.finders.continuity import SIDE, Continuity
from multiview.finders.passers import Passers
from multiview.pictures.geometry import Box
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings
from multiview.subjects import amending
from multiview.subjects.tracking import mask_in
from scenes.media.io import open_clip
from scenes.media.pictures import MediaFiles, write_png
from tests.multiview.rendered import render, write_masks
from tests.multiview.subjects.test_finding import real, selected, tracked


def with_a_ball(count):
    """The frames, the body's masks and the ball's."""
    clip = render(count)
    balls = [cv2.circle(np.zeros((240, 480), np.uint8), (205 + 2 * n, 120), 24, 1, -1) > 0 for n in range(count)]
    frames = [np.where(b[..., None], np.uint8([40, 70, 220]), f) for f, b in zip(clip.frames, balls, strict=True)]
    return frames, clip.masks, balls


def test_a_click_adds_its_part_both_ways_and_the_page_is_shown_the_same():
    frames, bodies, balls = with_a_ball(3)
    values = {"box": Box.around(bodies[0]), "corrections": [{"at": 1, "point": (207, 120)}]}
    settings = Settings(**values)
    shown = mask_in(SequenceViews(frames), settings, 1, Run(settings, MediaFiles()))
    masks = tracked(frames, **values)
    assert min(map(overlap, masks, np.logical_or(bodies, balls), strict=True)) > 0.92
    assert np.array_equal(shown, masks[1])


def test_an_exclude_on_its_own_takes_its_part_away_up_to_a_mask_that_replaces(tmp_path):
    frames, bodies, balls = with_a_ball(4)
    folder = write_masks(tmp_path / "masks", both := np.logical_or(bodies, balls))
    corrections = [{"at": 1, "exclude": (207, 120)}, {"at": 3, "mask": folder / "00003.png"}]
    masks = tracked(frames, mask=folder, corrections=corrections)
    assert min(map(overlap, masks[:3], bodies[:3], strict=True)) > 0.97
    assert np.array_equal(masks[3], both[3])


def test_a_part_is_let_go_once_the_tracker_has_it_right(monkeypatch):
    frames, bodies, balls = with_a_ball(9)
    monkeypatch.setattr(amending, "_PATIENCE", 2)
    settings, asked = Settings(point=(90, 120), corrections=[{"at": 1, "point": (207, 120)}]), set()
    amended = amending.Amended(
        SequenceViews(frames),
        settings,
        [1],
        lambda index: bodies[index] | (balls[index] & (index > 2)),
        lambda _: lambda index: asked.add(index) or balls[index],
        Run(settings, MediaFiles()),
    )
    assert all(amended(index)[balls[index]].all() for index in range(9))
    assert max(asked) == 5


@pytest.mark.parametrize("by", ["box", "mask"])
def test_an_excluded_point_is_never_inside_a_first_selection(tmp_path, by):
    clip = render(1)
    write_png(tmp_path / "mask.png", clip.masks[0])
    given = {"box": Box.around(clip.masks[0]), "mask": tmp_path / "mask.png"}[by]
    mask = selected(clip.frames[0], **{by: given}, point=(70, 120), exclude=(100, 120))
    assert mask[120, 70] and not mask[120, 100]


def test_motion_expects_the_subject_where_it_went_and_says_nothing_of_what_is_new():
    clip, window = render(2, speed=6), Box(0, 0, 240, 240)
    covered = clip.frames[1].copy()
    covered[100:140, 80:100] = 255
    expected = Continuity.sure(clip.frames[0], window, clip.masks[0]).expected(covered, window)
    assert expected.shape == (SIDE, SIDE)
    expected = cv2.resize(expected, window.size)
    assert overlap(expected > 0.3, (clip.masks[1] & (covered[..., 2] < 255))[window.slices]) > 0.85
    assert not expected[105:135, 85:95].any()


@pytest.mark.parametrize(("places", "passes"), [((190, 168, 146, 124), True), ((None, 100, 102, 104), False)])
def test_a_flag_that_passes_in_front_is_left_out_and_a_badge_that_appears_is_not(places, passes):
    clip = render(4)
    for frame, x in zip(clip.frames, places, strict=True):
        if x:
            frame[110:128, x : x + 10] = (210, 30, 50)
    passers = Passers([(clip.frames[0], clip.masks[0])])
    *_, last = map(passers.without, clip.frames[1:], clip.masks[1:], strict=True)
    assert last[119, places[-1] + 5] != passes
    assert overlap(last, clip.masks[-1]) > 0.97


def test_a_spectators_sweater_is_not_taken_for_the_dancers(data):
    masks = tracked(list(open_clip(data / "clips" / "breakdance.mp4"))[:15], box=(225, 230, 382, 452))
    assert all(Box.around(mask).size[1] < 120 for mask in masks[12:])


def test_a_look_alike_that_comes_out_from_behind_the_subject_is_let_go(data):
    frames, truths = real(data, "camel", range(42))
    assert overlap(tracked(frames, box=(261, 85, 709, 430))[40], truths[40]) > 0.93
