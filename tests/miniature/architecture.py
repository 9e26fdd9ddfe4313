"""The miniature's networks, untrained: Stable Diffusion's classes and noise schedule, with 2 million parameters."""

import string
from itertools import pairwise

from diffusers import AutoencoderKL, PNDMScheduler, StableDiffusionPipeline, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTokenizer

from tests.miniature.drawing import COLOURS, FORMS, PATTERNS, SIZE

POSITIONS = 16
TEXT_WIDTH = 64


def build_tokenizer(words=("and", *COLOURS, *FORMS, *PATTERNS), positions=POSITIONS):
    """CLIP's tokenizer, with merges that make one piece of each of these words. Other words fall into several."""
    pieces = [letter + end for letter in string.ascii_lowercase + ",.-'" for end in ("", "</w>")]
    merges = []
    for word in filter(None, words):
        letters = [*word[:-1], word[-1] + "</w>"]
        while len(letters) > 1:
            pairs = list(pairwise(letters))
            known = [pair for pair in merges if pair in pairs]
            pair = known[0] if known else pairs[-1]
            merges += [] if known else [pair]
            at = pairs.index(pair)
            letters[at : at + 2] = ["".join(pair)]
    pieces = dict.fromkeys([*pieces, *map("".join, merges), "<|startoftext|>", "<|endoftext|>"])
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    return CLIPTokenizer(vocab=vocabulary, merges=merges, model_max_length=positions)


def build_pipeline(prediction_type="v_prediction"):
    tokenizer = build_tokenizer()
    text = CLIPTextConfig(
        vocab_size=len(tokenizer),
        hidden_size=TEXT_WIDTH,
        intermediate_size=2 * TEXT_WIDTH,
        num_hidden_layers=1,
        num_attention_heads=4,
        max_position_embeddings=POSITIONS,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
    )
    vae = AutoencoderKL(
        down_block_types=("DownEncoderBlock2D",) * 3,
        up_block_types=("UpDecoderBlock2D",) * 3,
        block_out_channels=(16, 16, 32),
        norm_num_groups=1,
        sample_size=SIZE,
        mid_block_add_attention=False,
    )
    unet = UNet2DConditionModel(
        sample_size=SIZE // 4,
        down_block_types=("CrossAttnDownBlock2D",) * 3,
        up_block_types=("CrossAttnUpBlock2D",) * 3,
        block_out_channels=(32, 64, 64),
        layers_per_block=1,
        norm_num_groups=4,
        cross_attention_dim=TEXT_WIDTH,
        attention_head_dim=(2, 4, 4),
    )
    scheduler = PNDMScheduler(
        beta_start=0.00085,
        beta_end=0.012,
        beta_schedule="scaled_linear",
        skip_prk_steps=True,
        steps_offset=1,
        prediction_type=prediction_type,
    )
    return StableDiffusionPipeline(vae, CLIPTextModel(text), tokenizer, unet, scheduler, None, None, None, False)
