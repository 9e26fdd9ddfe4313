"""Real instruction-editing pipelines with tiny random weights, saved as diffusers folders."""

import diffusers
import torch
import transformers

from editors.base import Look
from editors.instruction.prompts import instruction

WIDTH = 16
SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
TEXT = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_attention_heads": 2, "num_key_value_heads": 1}


def build_tokenizer():
    words = [instruction(Look(), 2, True)] * 2
    tokenizer = transformers.Qwen2Tokenizer().train_new_from_iterator(
        words, 500, new_special_tokens=SPECIAL, show_progress=False
    )
    tokenizer.chat_template = "<|im_start|>user\n{{ messages[0]['content'] }}<|im_end|>\n<|im_start|>assistant\n"
    return tokenizer


def save_klein(folder, is_distilled=True):
    torch.manual_seed(0)
    tokenizer = build_tokenizer()
    # The pipeline joins the states of layers 9, 18 and 27.
    text = transformers.Qwen3Config(vocab_size=len(tokenizer), num_hidden_layers=27, head_dim=8, **TEXT)
    vae = diffusers.AutoencoderKLFlux2(
        block_out_channels=(4,) * 4, layers_per_block=1, latent_channels=4, norm_num_groups=1
    )
    transformer = diffusers.Flux2Transformer2DModel(
        in_channels=16,
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=16,
        num_attention_heads=1,
        joint_attention_dim=3 * WIDTH,
        axes_dims_rope=(4, 4, 4, 4),
        guidance_embeds=False,
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    encoder = transformers.Qwen3ForCausalLM(text)
    diffusers.Flux2KleinPipeline(scheduler, vae, encoder, tokenizer, transformer, is_distilled).save_pretrained(folder)
    return folder


def save_qwen(folder):
    torch.manual_seed(0)
    tokenizer = build_tokenizer()
    ids = dict(zip(SPECIAL, tokenizer.convert_tokens_to_ids(SPECIAL), strict=True))
    rope = {"rope_type": "default", "mrope_section": [1, 1, 2], "rope_theta": 1e6}
    text = {"vocab_size": len(tokenizer), "num_hidden_layers": 1, "rope_parameters": rope, **TEXT}
    config = transformers.Qwen2_5_VLConfig(
        text_config=text | {"bos_token_id": None, "eos_token_id": None},
        vision_config={
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": WIDTH,
        },
        image_token_id=ids["<|image_pad|>"],
        video_token_id=ids["<|video_pad|>"],
        vision_start_token_id=ids["<|vision_start|>"],
        vision_end_token_id=ids["<|vision_end|>"],
    )
    processor = transformers.Qwen2VLProcessor(
        transformers.Qwen2VLImageProcessor(), tokenizer, transformers.Qwen2VLVideoProcessor()
    )
    vae = diffusers.AutoencoderKLQwenImage(
        base_dim=4, z_dim=4, dim_mult=[1] * 4, num_res_blocks=1, latents_mean=[0.0] * 4, latents_std=[1.0] * 4
    )
    transformer = diffusers.QwenImageTransformer2DModel(
        in_channels=16,
        out_channels=4,
        num_layers=1,
        attention_head_dim=16,
        num_attention_heads=1,
        joint_attention_dim=WIDTH,
        axes_dims_rope=(8, 4, 4),
    )
    scheduler = diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True)
    encoder = transformers.Qwen2_5_VLForConditionalGeneration(config)
    diffusers.QwenImageEditPlusPipeline(scheduler, vae, encoder, tokenizer, processor, transformer).save_pretrained(
        folder
    )
    return folder
