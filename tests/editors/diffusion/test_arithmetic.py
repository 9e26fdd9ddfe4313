"""The VisCtrl engine's arithmetic, on random weights."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from editors.diffusion.attention import injecting, keys_and_values, recording
from editors.diffusion.backbone import Backbone, Denoiser
from editors.diffusion.canvas import Canvas
from editors.diffusion.visctrl import draw_references
from editors.errors import VisCtrlError
from multiview.settings import Settings
from tests.editors.diffusion.plain import algorithm_1
from tests.miniature.drawing import Shape, draw
from tests.miniature.experiments import editor_for
from tests.miniature.measuring import look_of, mask_of, request_for

SOURCE = Shape("circle", "red")
REFERENCES = Shape("square", "blue", "striped"), Shape("circle", "green"), Shape("triangle", "cyan", "spotted")
PROMPTS = {"prompt": "a red circle", "reference_prompt": "a blue square"}


def edited_latents(editor, backbone, draws):
    latents = backbone.encode([draw([SOURCE])])
    return latents, editor.iterate(latents, [draws], torch.zeros(()), latents)[-1]


def relative_error(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize(("count", "alpha", "draws"), [(1, 1.0, [0] * 5), (3, 0.5, [2, 0, 1, 1, 2])])
def test_paper_equals_algorithm_1(untrained, backbone, count, alpha, draws):
    look = look_of(*REFERENCES[:count], **PROMPTS)
    editor = editor_for(backbone, look, "paper")
    references = [Canvas.centred(each.mask, 64).cut_out(each.picture, each.mask) for each in look.references]
    expected = algorithm_1(copy.deepcopy(untrained), draw([SOURCE]), references, draws, *PROMPTS.values(), alpha)
    assert relative_error(edited_latents(editor, backbone, draws)[1], expected) < 1e-3
    assert editor.unet_evaluations == 100 + 20 * count
    other = editor_for(backbone, look, "paper", start_layer=2)
    assert relative_error(edited_latents(other, backbone, draws)[1], expected) > 3e-3


@pytest.mark.parametrize("prompts", [{}, PROMPTS])
@pytest.mark.parametrize("guidance", [1, 4])
def test_default_returns_its_input_with_injection_off(backbone, prompts, guidance):
    look = look_of(*REFERENCES, **prompts)
    off = editor_for(backbone, look, start_layer=len(backbone.blocks), guidance=guidance)
    before, after = edited_latents(off, backbone, [0, 1, 2])
    assert relative_error(after, before) < 1e-6
    assert relative_error(edited_latents(editor_for(backbone, look), backbone, [0, 1, 2])[1], before) > 0.05


@pytest.mark.parametrize("preset", ["visctrl", "paper"])
def test_alpha_changes_the_result(backbone, preset):
    editors = [editor_for(backbone, look_of(*REFERENCES), preset, passes=2, alpha=alpha) for alpha in (0.3, 1)]
    gradual, abrupt = (edited_latents(editor, backbone, [0, 1])[1] for editor in editors)
    assert relative_error(gradual, abrupt) > 0.02


def test_a_first_pass_may_have_more_steps(backbone):
    editor = editor_for(backbone, look_of(SOURCE), "paper", passes=2, first_steps=10)
    editor.edit([request_for(SOURCE)])
    assert editor.unet_evaluations == 2 * (20 + 10)


def test_a_start_step_that_leaves_nothing_to_edit_is_refused():
    with pytest.raises(VisCtrlError, match="start-step to 0"):
        Settings(visctrl={"steps": 2})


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
    editor = editor_for(miniature, look_of(*REFERENCES, **PROMPTS), passes=2, guidance=2)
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
    assert counts == [21 + 4, 21, 7]
    assert editor.seconds_per_view() > editor.seconds_per_view(warm=True) > 0


def test_a_latent_that_is_not_finite_is_an_error(untrained):
    broken = copy.deepcopy(untrained)
    broken.unet.conv_out.bias.data[0] = torch.nan
    with pytest.raises(VisCtrlError, match="not finite"):
        editor_for(Backbone(broken), look_of(SOURCE), passes=1).edit([request_for(SOURCE)])


@given(st.lists(st.integers(0, 9), min_size=1, max_size=5).filter(any), st.integers(1, 12), st.integers(0, 999))
def test_draws_meet_the_references_in_proportion_to_their_weights(weights, passes, seed):
    draws = draw_references(weights, passes, seed)
    assert draws == draw_references(weights, passes, seed)
    assert np.abs(np.bincount(draws, minlength=len(weights)) - passes * np.divide(weights, sum(weights))).max() < 1
