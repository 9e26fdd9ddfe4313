"""VisCtrl's claims on the miniature, each over several seeds and beside a run with its mechanism switched off."""

from dataclasses import replace

import numpy as np
import pytest

from editors.pixels.filters import grow, shrink
from tests.miniature import experiments
from tests.miniature.drawing import GREY, Shape, draw
from tests.miniature.experiments import PLAIN, editor_for, movement
from tests.miniature.measuring import colour_name, contrast, distance_left, look_of, mask_of, random_pair, request_for

SEEDS = range(3)
NO_INJECTION = {"start_layer": 99, "adain": False}


def edited(backbone, request, look, **changes):
    return editor_for(backbone, look, **changes).edit([request])[0]


@pytest.mark.parametrize(("seed", "patterns"), list(enumerate([("", "striped"), ("", "spotted"), ("striped", "")])))
def test_the_subject_takes_colour_and_pattern(miniature, seed, patterns):
    source, reference = random_pair(seed, *patterns)
    request = request_for(source)
    for changes, like in (({}, reference), (NO_INJECTION, source)):
        picture = edited(miniature, request, look_of(reference), **changes).picture
        assert colour_name(picture, request.mask) == like.colour
        assert (contrast(picture, shrink(request.mask, 2)) > 0.12) == bool(like.pattern)


def test_adain_is_on_because_it_brings_the_colours_closer_and_contrast_is_off_because_it_does_not(miniature):
    variants = {}, {"adain": False}, {"contrast": 1.67}
    default, *others = (experiments.likeness(miniature, [0, 4], passes=1, **each)[:, 0].mean() for each in variants)
    assert default < 0.8 * min(others)


def test_paper_takes_the_colour_too(miniature):
    assert movement(miniature, SEEDS, preset="paper", passes=2, first_steps=None)[0] < 0.2
    assert movement(miniature, SEEDS, preset="paper", passes=2, first_steps=None, **NO_INJECTION)[0] > 0.8


def test_the_subject_keeps_its_place_and_pose(miniature):
    for seed in SEEDS:
        source, reference = random_pair(seed)
        upright, inverted = replace(reference, form="triangle"), replace(source, form="triangle", angle=np.pi)
        # Early layers carry the reference's layout, so the pose is the source's only where they are left alone.
        for start_layer, kept in ((8, True), (0, False)):
            first, *_, last = experiments.passes(
                miniature, inverted, look_of(upright), start_layer=start_layer, steps=5
            )
            before, after = experiments.outline(first), experiments.outline(last)
            assert colour_name(last, after) == reference.colour
            assert (experiments.overlap(before, after) > 0.8) == kept


def test_passes_converge_and_a_smaller_alpha_is_more_gradual(miniature):
    abrupt, gradual = (experiments.change_by_pass(miniature, SEEDS, alpha=alpha, **PLAIN) for alpha in (1, 0.2))
    assert abrupt[-1] < abrupt[1] < abrupt[0] / 3
    assert gradual[1:].sum() < 0.8 * abrupt[1:].sum()


@pytest.mark.parametrize(
    "ladder",
    [
        [{"start_step": 3, "start_layer": 9}, {"start_step": 3, "start_layer": 8}, {"start_step": 0, "start_layer": 0}],
        [{"strength": 0.25}, {"strength": 0.5}, {"strength": 1.0}],
    ],
    ids=["start", "strength"],
)
def test_a_stronger_edit_moves_colour_and_then_shape(miniature, ladder):
    left, like_source, like_reference = np.transpose([movement(miniature, range(4), **PLAIN | rung) for rung in ladder])
    assert left[0] > left[1] > left[2]
    assert left[0] > 0.7 > 0.1 > left[2]
    assert like_source[0] > like_source[1] > like_source[2]
    assert like_reference[2] > like_reference[0] + 0.04


def test_strength_starts_from_the_untouched_source(miniature):
    source, reference = random_pair(0)
    request = request_for(source)
    none, hair = (edited(miniature, request, look_of(reference, strength=each)).picture for each in (0, 0.005))
    np.testing.assert_array_equal(none, request.source)
    assert np.abs(hair - none)[request.mask].mean() < 0.005


@pytest.mark.parametrize("colour", ["blue", "green", "yellow"])
def test_with_room_the_new_outline_reaches_the_output(miniature, colour):
    source, look = Shape("circle", "red", radius=0.33), look_of(Shape("square", colour))
    request = request_for(source, room=grow(mask_of(source), 7))
    result = edited(miniature, request, look)
    added = result.mask & ~request.mask
    assert added.sum() > 0.15 * request.mask.sum()
    assert colour_name(result.picture, added) == colour
    assert not (result.mask & ~request.room).any()
    assert (edited(miniature, request, look, **NO_INJECTION).mask & ~request.mask).sum() < 0.05 * request.mask.sum()


def test_several_references_keep_detail_that_one_loses(miniature):
    def kept(patterns, **changes):
        return experiments.detail_kept(miniature, SEEDS, patterns, **PLAIN | changes)

    assert kept([""]) < 0.08 < 0.2 < kept(["", "spotted"])
    assert kept(["", "spotted"], preset="paper", alpha=0.2) > 1.5 * kept(["", "spotted"], preset="paper", alpha=1)


def test_weights_choose_among_references(miniature):
    editor = editor_for(miniature, look_of(Shape(colour="blue"), Shape(colour="green")), passes=1, steps=5)
    requests = [request_for(Shape(), weights=weights, draw_seed=seed) for seed in SEEDS for weights in ((1, 0), (0, 1))]
    assert [colour_name(each.picture, requests[0].mask) for each in editor.edit(requests)] == ["blue", "green"] * 3


@pytest.mark.parametrize("seed", SEEDS)
def test_a_warm_start_keeps_settled_pixels_and_edits_the_rest(miniature, seed):
    source, reference = random_pair(seed, "", "striped")
    settled = mask_of(source) & (np.arange(64) < 36)
    done = draw([replace(source, colour=reference.colour, pattern="striped")], GREY)
    request = request_for(source, start=np.where(settled[..., None], done, draw([source], GREY)), settled=settled)
    picture = edited(miniature, request, look_of(reference)).picture
    np.testing.assert_array_equal(picture[settled], done[settled])
    assert colour_name(picture, request.mask & ~settled) == reference.colour
    assert distance_left(picture, source, reference) < 0.15


def test_key_views_are_steadier_than_paper_and_as_like_the_reference(tmp_path):
    carried, alone = (
        np.mean(
            [
                experiments.clip(tmp_path / f"{preset}{seed}", seed, preset, frames=6, first_steps=None)
                for seed in SEEDS
            ],
            0,
        )
        for preset in ("visctrl", "paper")
    )
    assert carried[0] < alone[0] / 2
    assert carried[1] < alone[1] + 0.03
