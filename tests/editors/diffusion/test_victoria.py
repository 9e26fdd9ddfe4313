"""VICTORIA's arithmetic on random weights, and its behaviour on the miniature."""

import copy

import numpy as np
import pytest

from editors.base import EditRequest, Look
from editors.diffusion.victoria import VictoriaEditor, editor
from editors.diffusion.victoria.losses import linking_loss
from editors.settings import VictoriaSettings
from tests.editors.diffusion.plain import algorithm_2
from tests.miniature.drawing import WHITE, Shape, draw
from tests.miniature.experiments import binding, text_edit, two_objects
from tests.miniature.measuring import colour_name, mask_of
from tests.miniature.watching import bystander_moved, layout_lost, words_astray

SEEDS = range(4)
EVERYWHERE = np.ones((64, 64), bool)


def test_self_attention_control_equals_algorithm_2(untrained, backbone):
    picture, look = draw([Shape()]), Look(edit_prompt="a blue circle")
    expected = algorithm_2(copy.deepcopy(untrained), picture, look.edit_prompt, steps=5, guidance=7.5)
    errors = []
    for structure in (None, 0):
        settings = VictoriaSettings(steps=5, step_size=0, blend=False, structure=structure)
        (result,) = VictoriaEditor(backbone, look, settings).edit([EditRequest(picture, EVERYWHERE)])
        errors.append(np.abs(result.picture - expected).mean())
    assert errors[0] < 1e-4 < 1e-3 < errors[1]


def test_self_attention_control_keeps_the_sources_maps(miniature):
    assert layout_lost(miniature, [0]) < 0.001 < 0.03 < layout_lost(miniature, [0], structure=0)


def test_the_losses_move_a_word_toward_its_noun_and_away_from_the_other(miniature):
    (own, other), (own_without, other_without) = (
        words_astray(miniature, [1, 2], **off) for off in ({}, {"linking": 0})
    )
    assert own < 0.96 * own_without
    assert other > other_without + 0.05


def test_blending_keeps_the_latents_of_what_the_words_do_not_name(miniature):
    assert bystander_moved(miniature, [0]) < 0.02 < 0.08 < bystander_moved(miniature, [0], blend_from=1)


def test_each_of_two_objects_gets_its_own_attribute_and_the_rest_is_kept(miniature):
    right, rest = binding(miniature, SEEDS, "patterns", steps=10)
    assert right >= 0.75
    assert rest < 0.01


def test_gradient_steps_lower_the_loss(miniature, monkeypatch):
    losses = []
    monkeypatch.setattr(editor, "linking_loss", lambda *given: losses.append(linking_loss(*given)) or losses[-1])
    for seed in range(2):
        last = []
        for step_size in (20, 1e-6):
            text_edit(miniature, *two_objects(seed, "patterns"), step_size=step_size, steps=10)
            last.append(losses[-1].item())
        assert last[0] < last[1] - 0.05


@pytest.mark.parametrize("seed", range(3))
def test_its_own_mask_covers_the_edited_object_and_nothing_outside_changes(miniature, seed):
    before, after = two_objects(seed, "colour")
    result = text_edit(miniature, before, after, steps=10)
    assert colour_name(result.picture, mask_of(after[0])) == after[0].colour
    assert result.mask[mask_of(after[0])].mean() > 0.9 > 0.2 > result.mask[mask_of(after[1])].mean()
    np.testing.assert_array_equal(result.picture[~result.mask], draw(before, WHITE)[~result.mask])
    assert text_edit(miniature, before, after, steps=4, step_size=0, blend=False).mask.all()


def test_a_real_picture_of_any_shape_needs_no_source_prompt(miniature):
    source = Shape("circle", "red", x=0.6, radius=0.3)
    request = EditRequest(draw([source], WHITE, 100, 120), mask_of(source, 100, 120))
    (result,) = VictoriaEditor(miniature, Look(edit_prompt="a purple circle"), VictoriaSettings(steps=10)).edit(
        [request]
    )
    assert result.mask is None
    assert colour_name(result.picture, request.mask) == "purple"


def test_settled_pixels_stay(miniature):
    before, after = two_objects(0, "colour")
    start, settled = draw([after[0], before[1]]), mask_of(after[0]) & (np.arange(64) < 18)
    result = text_edit(
        miniature, before, after, EditRequest(draw(before), EVERYWHERE, start=start, settled=settled), steps=4
    )
    np.testing.assert_array_equal(result.picture[settled], start[settled])
    assert result.mask[settled].all()
