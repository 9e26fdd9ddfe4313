"""The VisCtrl engine's arithmetic, on random weights."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from editors.diffusion.attention import Block, first_fine_layer, injecting, keys_and_values, recording, with_contrast
from editors.diffusion.backbone import Backbone, Denoiser
from editors.diffusion.canvas import Canvas
from editors.diffusion.passes import adain, moments_of
from editors.diffusion.visctrl import draw_references
from editors.errors import VisCtrlError
from multiview.settings import Settings
from tests.editors.diffusion.plain import algorithm_1
from tests.miniature.drawing import Shape, draw
from tests.miniature.experiments import editor_for, iterated
from tests.miniature.measuring import look_of, mask_of, request_for

SOURCE = Shape("circle", "red")
REFERENCES = Shape("square", "blue", "striped"), Shape("circle", "green"), Shape("triangle", "cyan", "spotted")
PROMPTS = {"prompt": "a red circle", "reference_prompt": "a blue square"}


def edited_latents(editor, backbone, draws):
    first, *_, last = iterated(editor, backbone, draw([SOURCE]), draws)
    return first, last


def relative_error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(("count", "alpha", "draws"), [(1, 1.0, [0] * 5), (3, 0.5, [2, 0, 1, 1, 2])])
def test_paper_equals_algorithm_1(untrained, backbone, count, alpha, draws):
    look = look_of(*REFERENCES[:count], **PROMPTS)
    editor = editor_for(backbone, look, "paper", first_steps=None)
    references = [Canvas.centred(each.mask, 64).cut_out(each.picture, each.mask) for each in look.references]
    expected = algorithm_1(copy.deepcopy(untrained), draw([SOURCE]), references, draws, *PROMPTS.values(), alpha)
    assert relative_error(edited_latents(editor, backbone, draws)[1], expected) < 1e-3
    assert editor.unet_evaluations == 100 + 20 * count
    other = editor_for(backbone, look, "paper", first_steps=None, start_layer=2)
    assert relative_error(edited_latents(other, backbone, draws)[1], expected) > 3e-3


@pytest.mark.parametrize("prompts", [{}, PROMPTS])
@pytest.mark.parametrize("guidance", [1, 4])
def test_default_returns_its_input_with_injection_off(backbone, prompts, guidance):
    look = look_of(*REFERENCES, **prompts)
    off = editor_for(backbone, look, start_layer=len(backbone.blocks), adain=False, steps=5, guidance=guidance)
    before, after = edited_latents(off, backbone, [0, 1, 2])
    assert relative_error(after, before) < 1e-6
    assert relative_error(edited_latents(editor_for(backbone, look, steps=5), backbone, [0, 1, 2])[1], before) > 0.05


@pytest.mark.parametrize("preset", ["visctrl", "paper"])
def test_alpha_changes_the_result(backbone, preset):
    editors = [
        editor_for(backbone, look_of(*REFERENCES), preset, passes=2, steps=5, first_steps=None, alpha=alpha)
        for alpha in (0.3, 1)
    ]
    gradual, abrupt = (edited_latents(editor, backbone, [0, 1])[1] for editor in editors)
    assert relative_error(gradual, abrupt) > 0.02


def test_papers_first_pass_has_ten_steps(backbone):
    editor = editor_for(backbone, look_of(SOURCE), "paper", passes=2)
    editor.edit([request_for(SOURCE)])
    assert editor.unet_evaluations == 2 * (20 + 10)


def test_a_start_step_that_leaves_nothing_to_edit_is_refused():
    with pytest.raises(VisCtrlError, match="start-step to 0"):
        Settings(visctrl={"steps": 2, "start_step": 1})


@pytest.mark.parametrize(("steps", "start"), [(2, 0), (3, 1), (5, 1), (10, 2), (50, 10)])
def test_injection_starts_a_fifth_of_the_way_by_default(steps, start):
    assert Settings(visctrl={"steps": steps}).visctrl.start_step_of(steps) == start


def test_the_fine_layers_of_stable_diffusion_begin_at_ten():
    reductions = [1, 1, 2, 2, 4, 4, 8, 4, 4, 4, 2, 2, 2, 1, 1, 1]
    assert first_fine_layer([Block(None, None, each) for each in reductions]) == 10


@pytest.mark.parametrize(("room", "default"), [(None, 6), (np.ones((64, 64), bool), 1)], ids=["held", "grown"])
def test_the_start_layer_follows_the_outlines_freedom_unless_it_is_given(backbone, room, default):
    editors = [editor_for(backbone, look_of(*REFERENCES), passes=1, steps=3, start_layer=each) for each in (None, 1, 6)]
    unset, *given = (editor.edit([request_for(SOURCE, room=room)])[0].picture for editor in editors)
    assert [np.array_equal(unset, each) for each in given] == [default == 1, default == 6]


def test_contrast_on_the_values_equals_contrast_on_the_map():
    torch.manual_seed(0)
    attention, values = torch.randn(2, 5, 7).softmax(2), torch.randn(2, 7, 3)
    sharpened = (attention - attention.mean(2, keepdim=True)) * 1.67 + attention.mean(2, keepdim=True)
    torch.testing.assert_close(attention @ with_contrast(values, 1.67), sharpened @ values)


def test_adain_gives_the_subject_alone_the_references_moments_and_ignores_what_is_held():
    torch.manual_seed(0)
    latents, subject, held = torch.randn(1, 4, 8, 8), torch.zeros(1, 1, 8, 8), torch.zeros(1, 1, 8, 8)
    subject[..., :4] = 1
    wanted = moments_of(2 * torch.randn(1, 4, 8, 8) + 1, 1 - subject)
    moved = adain(latents, subject, held, wanted)
    torch.testing.assert_close(moments_of(moved, subject), wanted, atol=1e-3, rtol=0)
    assert torch.equal(moved[..., 4:], latents[..., 4:])
    held[..., :2] = 1
    plain, shaded = (adain(each, subject, held, wanted)[..., 2:4] for each in (latents, latents - 9 * held))
    torch.testing.assert_close(plain, shaded)


def test_batches_shrink_with_the_keys_and_values_that_they_take(backbone, monkeypatch):
    def largest_batch(start_layer):
        editor, sizes = editor_for(backbone, look_of(SOURCE), passes=1, steps=2, start_layer=start_layer), []
        with backbone.unet.register_forward_pre_hook(lambda _, given: sizes.append(len(given[0]))):
            editor.edit([request_for(SOURCE)] * 4)
        return max(sizes)

    # In float32, the last layer's keys and values take 2 x 256 x 32 x 4 bytes, and all layers' 4.9 times that.
    monkeypatch.setattr("editors.diffusion.backbone.ACTIVATIONS", 0)
    monkeypatch.setattr("editors.diffusion.backbone.HOST_BATCH_BYTES", 3 * 2 * 256 * 32 * 4)
    assert [largest_batch(9), largest_batch(0)] == [3, 1]


def test_layers_are_counted_in_execution_order(backbone):
    layers = [block.self_attention for block in backbone.blocks]
    with recording(layer.to_k for layer in layers) as features:
        Denoiser(backbone)(torch.zeros(1, 4, 16, 16), 1, backbone.embed([""]))
    assert list(features) == [layer.to_k for layer in layers]
    assert [len(keys[0]) for keys in features.values()] == [(16 // block.reduction) ** 2 for block in backbone.blocks]
    assert layers != [module for name, module in backbone.unet.named_modules() if name.endswith("attn1")]


def test_control_is_removed_after_an_error(backbone):
    projections = keys_and_values(block.self_attention for block in backbone.blocks)
    with (
        pytest.raises(RuntimeError),
        recording(projections),
        injecting(dict.fromkeys(projections, torch.ones(3, 1, 1))),
    ):
        Denoiser(backbone)(torch.zeros(1, 4, 16, 16), 1, backbone.embed([""]))
    assert not any(module._forward_hooks for module in backbone.unet.modules())


def test_a_batch_equals_its_views_alone(miniature):
    warm = request_for(SOURCE, start=draw([REFERENCES[1]]), settled=mask_of(replace(SOURCE, x=0.2)))
    requests = [
        request_for(SOURCE, weights=(1, 0, 0)),
        warm,
        request_for(Shape("square", "yellow", x=0.7), 50, 90, weights=(0, 0, 1), room=np.ones((50, 90), bool)),
        replace(warm, mask=np.zeros((64, 64), bool)),
    ]
    editor = editor_for(miniature, look_of(*REFERENCES, **PROMPTS), passes=2, steps=4, guidance=2)
    for request, together in zip(requests, editor.edit(requests), strict=True):
        (alone,) = editor.edit([request])
        np.testing.assert_allclose(together.picture, alone.picture, atol=2e-3)
        np.testing.assert_array_equal(together.mask, alone.mask)


def test_the_reference_is_evaluated_once_and_a_warm_view_costs_one_pass(backbone):
    editor, counts = editor_for(backbone, look_of(REFERENCES[0])), []
    cold = request_for(SOURCE)
    for request in (cold, cold, replace(cold, start=cold.source, settled=mask_of(replace(SOURCE, x=0.2)))):
        editor.edit([request])
        counts.append(editor.unet_evaluations - sum(counts))
    assert counts == [45 + 8, 45, 15]
    assert editor.seconds_per_view() > editor.seconds_per_view(warm=True) > 0


def test_a_latent_that_is_not_finite_is_an_error(untrained):
    broken = copy.deepcopy(untrained)
    broken.unet.conv_out.bias.data[0] = torch.nan
    with pytest.raises(VisCtrlError, match="not finite"):
        editor_for(Backbone(broken), look_of(SOURCE), passes=1, steps=2).edit([request_for(SOURCE)])


@given(st.lists(st.integers(0, 9), min_size=1, max_size=5).filter(any), st.integers(1, 12), st.integers(0, 999))
def test_draws_meet_the_references_in_proportion_to_their_weights(weights, passes, seed):
    draws = draw_references(weights, passes, seed)
    assert draws == draw_references(weights, passes, seed)
    assert np.abs(np.bincount(draws, minlength=len(weights)) - passes * np.divide(weights, sum(weights))).max() < 1
