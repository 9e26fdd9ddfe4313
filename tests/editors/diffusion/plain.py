"""The papers' algorithms, line by line, on diffusers' schedulers and explicit attention. It shares no product code."""

import torch
from diffusers import DDIMInverseScheduler, DDIMScheduler


class Processor:
    """Explicit attention. In self-attention the source stores its Q, K and V, and the target's pass through `edit`."""

    def __init__(self, edit):
        self.edit, self.role, self.step, self.layer, self.stored = edit, None, 0, 0, {}

    def __call__(self, attn, hidden_states, encoder_hidden_states=None, attention_mask=None):
        context = hidden_states if encoder_hidden_states is None else encoder_hidden_states
        projected = attn.to_q(hidden_states), attn.to_k(context), attn.to_v(context)
        if encoder_hidden_states is None:
            if self.role == "source":
                self.stored[self.layer] = projected
            if self.role == "target":
                projected = self.edit(projected, self.stored[self.layer], self.step, self.layer)
            self.layer += 1
        query, key, value = map(attn.head_to_batch_dim, projected)
        weights = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)
        return attn.to_out[0](attn.batch_to_head_dim(weights @ value))


def schedulers(pipeline, steps):
    for kind in (DDIMScheduler, DDIMInverseScheduler):
        scheduler = kind.from_config(pipeline.scheduler.config, set_alpha_to_one=False, clip_sample=False)
        scheduler.set_timesteps(steps)
        yield scheduler


def encode(pipeline, picture):
    pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] * 2 - 1
    return pipeline.vae.encode(pixels).latent_dist.mean * pipeline.vae.config.scaling_factor


@torch.no_grad()
def algorithm_1(pipeline, target, references, draws, prompt, reference_prompt, alpha, steps=5, guidance=6):
    """VisCtrl's edited latent. `draws` stands for line 8's sampler. The pipeline keeps the plain processor."""
    processor = Processor(lambda own, other, step, layer: (own[0], *other[1:]) if step >= 1 and layer >= 1 else own)
    pipeline.unet.set_attn_processor(processor)
    sampler, inverter = schedulers(pipeline, steps)

    def epsilon(z, words, t, role=None):
        processor.role, processor.layer = role, 0
        conditional, unconditional = pipeline.encode_prompt(words, "cpu", 1, True)
        without, given = pipeline.unet(torch.cat([z, z]), t, torch.cat([unconditional, conditional])).sample.chunk(2)
        return without + guidance * (given - without)

    def invert(z, words):
        for t in inverter.timesteps:
            z = inverter.step(epsilon(z, words, t), t, z).prev_sample
        return z

    noisy_references = [invert(encode(pipeline, each), reference_prompt) for each in references]
    z_star = encode(pipeline, target)
    z_start = invert(z_star, prompt)
    for draw in draws:
        z_start = alpha * invert(z_star, prompt) + (1 - alpha) * z_start
        z_reference, z = noisy_references[draw], z_start
        for processor.step, t in enumerate(sampler.timesteps):
            z_reference = sampler.step(epsilon(z_reference, reference_prompt, t, "source"), t, z_reference)[0]
            z = sampler.step(epsilon(z, prompt, t, "target"), t, z)[0]
        z_star = z
    return z_star


@torch.no_grad()
def algorithm_2(pipeline, picture, edit_prompt, steps, guidance):
    """VICTORIA's edited picture, with self-attention control alone: no losses and no blending."""
    most_tokens = (pipeline.unet.config.sample_size // 2) ** 2
    processor = Processor(
        lambda own, other, step, _: (
            (*other[:2], own[2]) if step < 0.8 * steps and len(own[0][0]) <= most_tokens else own
        )
    )
    pipeline.unet.set_attn_processor(processor)
    sampler, inverter = schedulers(pipeline, steps)
    text, empty = pipeline.encode_prompt(edit_prompt, "cpu", 1, True)

    def epsilon(z, words, t, role=None):
        processor.role, processor.layer = role, 0
        return pipeline.unet(z, t, words).sample

    path = [encode(pipeline, picture)]
    for t in inverter.timesteps:
        path.append(inverter.step(epsilon(path[-1], empty, t), t, path[-1])[0])
    z = path[-1]
    for processor.step, t in enumerate(sampler.timesteps):
        epsilon(path.pop(), empty, t, "source")
        without, given = epsilon(z, empty, t), epsilon(z, text, t, "target")
        z = sampler.step(without + guidance * (given - without), t, z)[0]
    pixels = pipeline.vae.decode(z / pipeline.vae.config.scaling_factor).sample
    return (pixels[0].permute(1, 2, 0) / 2 + 0.5).clamp(0, 1).numpy()
