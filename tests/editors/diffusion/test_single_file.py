"""Checkpoints with Stable Diffusion's topology and vocabulary, narrow, with seeded random weights and no hub."""

import open_clip
import pytest
import torch
from diffusers import StableDiffusionPipeline
from diffusers.loaders.single_file_utils import DIFFUSERS_TO_LDM_MAPPING
from huggingface_hub import constants
from safetensors.torch import save_file

from editors.diffusion.backbone import Backbone
from editors.diffusion.ddim import Schedule
from editors.diffusion.single_file import empty_networks, measured_prediction
from editors.errors import VisCtrlError
from editors.networks.devices import choose_compute
from editors.networks.models import Models
from tests.miniature import MODEL
from tests.miniature.single_file import unet_name, vae_name

CPU = choose_compute("cpu", "float32")
FIRST, SECOND = "cond_stage_model.transformer.text_model.", "cond_stage_model.model."
PROMPT = "a zebra's café, at 5 o'clock"


@pytest.fixture(autouse=True)
def no_hub(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def shapes(second, unet, vae, text, layers):
    words, norm = "token_embedding.weight", "resblocks.{}.ln_1.weight" if second else "layers.{}.layer_norm1.weight"
    prefix = SECOND if second else FIRST
    return {
        "model.diffusion_model.input_blocks.0.0.weight": [unet, 4, 3, 3],
        "first_stage_model.encoder.conv_in.weight": [vae, 3, 3, 3],
        prefix + words: [49408, text],
    } | {prefix + norm.format(layer): [text] for layer in range(layers)}


@pytest.mark.parametrize(
    ("published", "parameters", "heads"),
    [
        ((False, 320, 128, 768, 12), [859_520_964, 83_653_863, 123_060_480], 8),
        ((True, 320, 128, 1024, 24), [865_910_724, 83_653_863, 340_387_840], [5, 10, 20, 20]),
    ],
)
def test_the_published_shapes_give_the_published_networks(published, parameters, heads):
    networks = empty_networks(shapes(*published))
    assert [sum(each.numel() for each in network.parameters()) for network in networks.values()] == parameters
    assert networks["unet"].config.attention_head_dim == heads


def checkpoint(second):
    """The weights by their original names, and the text encoder that they hold."""
    torch.manual_seed(0)
    networks = empty_networks(shapes(second, 64 if second else 32, 32, 64, 1))
    weights = {}
    for part, prefix, rename in (
        ("unet", "model.diffusion_model.", unet_name),
        ("vae", "first_stage_model.", vae_name),
    ):
        for name, value in networks[part].state_dict().items():
            weights[prefix + rename(name, networks[part].config)] = 0.03 * torch.randn(value.shape)
    if second:
        text = open_clip.transformer.TextTransformer(width=64, heads=1, layers=24, output_dim=64).eval()
        return weights | {SECOND + name: value for name, value in text.state_dict().items()}, text
    text = type(networks["text_encoder"])(networks["text_encoder"].config).eval()
    return weights | {FIRST + name.removeprefix("text_model."): each for name, each in text.state_dict().items()}, text


@pytest.fixture(scope="module")
def second():
    return checkpoint(second=True)


def loaded(folder, weights, **metadata):
    save_file(weights, folder / "model.safetensors", metadata or None)
    return Models().get(Backbone, str(folder / "model.safetensors"), CPU)


@torch.no_grad()
def test_stable_diffusion_2_loads_and_reads_prompts_as_open_clip_does(second, tmp_path):
    weights, text = second
    backbone = loaded(tmp_path, weights)
    states = text.token_embedding(open_clip.tokenize([PROMPT])) + text.positional_embedding
    for block in text.transformer.resblocks[:-1]:
        states = block(states, attn_mask=text.attn_mask)
    torch.testing.assert_close(backbone.embed([PROMPT]), text.ln_final(states), atol=1e-4, rtol=1e-4)
    original = "model.diffusion_model." + DIFFUSERS_TO_LDM_MAPPING["unet"]["layers"]["conv_out.weight"]
    assert torch.equal(backbone.unet.conv_out.weight, weights[original])
    # Random weights don't return the noise that they are given.
    assert backbone.schedule.predicts_velocity and backbone.size == 768
    assert backbone.schedule.signal[-1] == pytest.approx(0.00466, abs=1e-5)


def test_a_file_that_says_it_predicts_noise_is_believed(second, tmp_path):
    backbone = loaded(tmp_path, second[0], **{"modelspec.prediction_type": "epsilon"})
    assert not backbone.schedule.predicts_velocity and backbone.size == 512


@torch.no_grad()
def test_stable_diffusion_1_loads_too(tmp_path):
    weights, text = checkpoint(second=False)
    backbone = loaded(tmp_path, weights)
    tokens = open_clip.tokenize([PROMPT])
    torch.testing.assert_close(backbone.embed([PROMPT]), text(tokens.where(tokens > 0, 49407)).last_hidden_state)
    assert not backbone.schedule.predicts_velocity and backbone.size == 512


def test_a_trained_unet_shows_what_it_predicts():
    pipeline = StableDiffusionPipeline.from_pretrained(MODEL, dtype=torch.float32)
    assert measured_prediction(pipeline) == pipeline.scheduler.config.prediction_type == "v_prediction"
    schedule = Schedule.from_config(pipeline.scheduler.config)

    def as_noise(_, arguments, output):
        output.sample = schedule.noise_in(arguments[0], output.sample, arguments[1])

    pipeline.unet.register_forward_hook(as_noise)
    assert measured_prediction(pipeline) == "epsilon"


def test_a_file_of_another_kind_is_named_as_that(tmp_path):
    with pytest.raises(VisCtrlError, match="not a whole text-to-image checkpoint"):
        loaded(tmp_path, {"lora_unet_down.weight": torch.zeros(1)})
