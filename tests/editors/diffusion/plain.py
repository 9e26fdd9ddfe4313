"""VisCtrl's Algorithm 1, line by line, on diffusers' schedulers and explicit attention. It shares no product code."""

import torch
from diffusers import DDIMInverseScheduler, DDIMScheduler


class Processor:
    """Self-attention that stores its keys and values, or uses the stored ones (Eq. 3 and 5)."""

    def __init__(self, start_step, start_layer):
        self.start_step, self.start_layer = start_step, start_layer
        self.role, self.step, self.layer, self.stored = None, 0, 0, {}

    def __call__(self, attn, hidden_states, encoder_hidden_states=None, attention_mask=None):
        context = hidden_states if encoder_hidden_states is None else encoder_hidden_states
        query, key, value = attn.to_q(hidden_states), attn.to_k(context), attn.to_v(context)
        if encoder_hidden_states is None:
            if self.role == "reference":
                self.stored[self.layer] = key, value
            if self.role == "target" and self.step >= self.start_step and self.layer >= self.start_layer:
                key, value = self.stored[self.layer]
            self.layer += 1
        query, key, value = map(attn.head_to_batch_dim, (query, key, value))
        weights = (query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)
        return attn.to_out[0](attn.batch_to_head_dim(weights @ value))


@torch.no_grad()
def algorithm_1(pipeline, target, references, draws, prompt, reference_prompt, alpha, steps=5, guidance=6):
    """The edited latent. `draws` stands for line 8's sampler. The pipeline is left with the plain processor."""
    processor = Processor(start_step=1, start_layer=1)
    pipeline.unet.set_attn_processor(processor)
    options = {"set_alpha_to_one": False, "clip_sample": False}
    sampler = DDIMScheduler.from_config(pipeline.scheduler.config, **options)
    inverter = DDIMInverseScheduler.from_config(pipeline.scheduler.config, **options)
    sampler.set_timesteps(steps)
    inverter.set_timesteps(steps)

    def encode(picture):
        pixels = torch.from_numpy(picture).permute(2, 0, 1)[None] * 2 - 1
        return pipeline.vae.encode(pixels).latent_dist.mean * pipeline.vae.config.scaling_factor

    def epsilon(z, words, t, role=None):
        processor.role, processor.layer = role, 0
        conditional, unconditional = pipeline.encode_prompt(words, "cpu", 1, True)
        without, given = pipeline.unet(torch.cat([z, z]), t, torch.cat([unconditional, conditional])).sample.chunk(2)
        return without + guidance * (given - without)

    def invert(z, words):
        for t in inverter.timesteps:
            z = inverter.step(epsilon(z, words, t), t, z).prev_sample
        return z

    noisy_references = [invert(encode(each), reference_prompt) for each in references]
    z_star = encode(target)
    z_start = invert(z_star, prompt)
    for draw in draws:
        z_start = alpha * invert(z_star, prompt) + (1 - alpha) * z_start
        z_reference, z = noisy_references[draw], z_start
        for processor.step, t in enumerate(sampler.timesteps):
            z_reference = sampler.step(epsilon(z_reference, reference_prompt, t, "reference"), t, z_reference)[0]
            z = sampler.step(epsilon(z, prompt, t, "target"), t, z)[0]
        z_star = z
    return z_star
