"""VICTORIA's three parts as measurements on the UNet's attention and latents, which show more than its pictures."""

from contextlib import ExitStack, contextmanager

import numpy as np
import torch
import torch.nn.functional as F

from editors.diffusion.attention import attention_map
from editors.diffusion.backbone import Denoiser
from tests.miniature.drawing import WHITE, caption, draw
from tests.miniature.experiments import text_edit, two_objects

STEPS = 10


@contextmanager
def watching(backbone, layers, prompt):
    """Yields, by timestep, the latents and these layers' maps in the last evaluation for the prompt."""
    text, seen, maps = backbone.embed([prompt]), {}, {}

    @torch.no_grad()
    def before_layer(layer, arguments, named):
        # Calling the projections gives what the layer is about to get, whatever was injected.
        states, context = arguments[0], named.get("encoder_hidden_states")
        parts = {layer.to_q: layer.to_q(states), layer.to_k: layer.to_k(states if context is None else context)}
        maps[layer] = attention_map(layer, parts)[0]

    def after_unet(_, arguments, __):
        if torch.allclose(arguments[2], text, atol=1e-4):
            seen[int(arguments[1])] = arguments[0].detach(), [maps[layer] for layer in layers]

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(before_layer, with_kwargs=True))
        hooks.enter_context(backbone.unet.register_forward_hook(after_unet))
        yield seen


def watched_edit(backbone, layers, before, after, changes):
    with watching(backbone, layers, caption(after)) as seen:
        text_edit(backbone, before, after, **{"steps": STEPS} | changes)
    return seen


@torch.no_grad()
def watched_source(backbone, layers, shapes):
    """The same, along the source's own inversion."""
    denoiser, empty, levels = Denoiser(backbone), backbone.embed([""]), backbone.schedule.levels(STEPS)
    path = backbone.schedule.invert(
        lambda z, t: denoiser(z, t, empty)[0], backbone.encode([draw(shapes, WHITE)]), levels
    )
    with watching(backbone, layers, "") as seen:
        for latents, timestep in zip(path, levels[:-1], strict=False):
            denoiser(latents, timestep, empty)
    return seen


def layout_lost(backbone, seeds, **changes):
    """The share of the self-attention that goes elsewhere than the source's, in the steps that decide the layout."""
    layers, shares = [block.self_attention for block in backbone.blocks if block.reduction > 1], []
    for before, after in (two_objects(seed, "colours") for seed in seeds):
        edit, source = watched_edit(backbone, layers, before, after, changes), watched_source(backbone, layers, before)
        pairs = (pair for step in list(edit)[: STEPS // 2] for pair in zip(edit[step][1], source[step][1], strict=True))
        shares += [(ours - theirs).abs().sum(1).mean().item() / 2 for ours, theirs in pairs]
    return np.mean(shares)


def words_astray(backbone, seeds, **changes):
    """The share of a new word's map that lies apart from its own noun's, and from the other noun's, halfway through."""
    layers, shares = [block.cross_attention for block in backbone.map_blocks], []
    for before, after in (two_objects(seed, "patterns") for seed in seeds):
        seen = list(watched_edit(backbone, layers, before, after, changes).values())
        maps = F.normalize(torch.stack(seen[STEPS // 2 - 1][1]).mean(0).T, p=1)
        places = {word: place for place, word in enumerate(caption(after).split(), 1)}
        for own, other in (after, after[::-1]):
            word = maps[places[own.pattern]]
            shares.append([(word - maps[places[each.form]]).abs().sum().item() / 2 for each in (own, other)])
    return np.mean(shares, 0)


def bystander_moved(backbone, seeds, **changes):
    """How far the latents of the object that is not edited are from the source's, at the last step."""
    distances = []
    for before, after in (two_objects(seed, "colour") for seed in seeds):
        edit, source = watched_edit(backbone, [], before, after, changes), watched_source(backbone, [], before)
        cells = backbone.cells([before[1].cover().astype(np.float32)])[0, 0] > 0.99
        distances.append((edit[1][0] - source[1][0])[0, :, cells].abs().mean().item())
    return np.mean(distances)
