"""The public context manager, around stock diffusers pipelines."""

import diffusers
import numpy as np
import pytest
import torch
from PIL import Image

from multiview.pictures.layers import to_frame
from tests.miniature import MODEL
from tests.miniature.drawing import Shape, draw
from tests.miniature.measuring import colour_name, mask_of
from visctrl import attention_control

SOURCE = Shape("circle", "red")
PICTURE, REFERENCE = (Image.fromarray(to_frame(draw([shape]))) for shape in (SOURCE, Shape("square", "blue")))
REGION = Image.fromarray(to_frame(Shape(radius=0.45).cover()))


@pytest.fixture
def stock():
    return diffusers.StableDiffusionPipeline.from_pretrained(MODEL, dtype=torch.float32).components | {
        "requires_safety_checker": False
    }


def img2img(stock):
    return diffusers.StableDiffusionImg2ImgPipeline(**stock), {"image": PICTURE, "strength": 0.7}


def img2img_with_euler(stock):
    return img2img(stock | {"scheduler": diffusers.EulerDiscreteScheduler.from_config(stock["scheduler"].config)})


def inpainting(stock):
    return diffusers.StableDiffusionInpaintPipeline(**stock), {"image": PICTURE, "mask_image": REGION, "strength": 0.7}


def inpainting_unet(stock):
    """With the five further input channels of a model trained for inpainting, here ignored."""
    unet = stock["unet"]
    unet.conv_in.weight.data = torch.nn.functional.pad(unet.conv_in.weight.data, (0, 0, 0, 0, 0, 5))
    unet.register_to_config(in_channels=9)
    return inpainting(stock)


def controlnet(stock):
    network = diffusers.ControlNetModel.from_unet(stock["unet"], conditioning_embedding_out_channels=(8, 8, 8))
    pipeline = diffusers.StableDiffusionControlNetImg2ImgPipeline(**stock, controlnet=network)
    return pipeline, {"image": PICTURE, "control_image": REGION, "strength": 0.7}


@pytest.mark.parametrize("build", [img2img, img2img_with_euler, inpainting, inpainting_unet, controlnet])
def test_a_stock_pipeline_takes_the_look_inside_the_block_only(stock, build):
    pipeline, inputs = build(stock)

    def run():
        generators = [torch.Generator().manual_seed(seed) for seed in range(2)]
        options = {"num_inference_steps": 14, "guidance_scale": 2, "generator": generators, "output_type": "np"}
        return pipeline([""] * 2, **inputs, **options).images

    before = run()
    with attention_control(pipeline, REFERENCE, steps=5):
        inside = run()
    assert [colour_name(each, mask_of(SOURCE)) for each in (*before, *inside)] == ["red", "red", "blue", "blue"]
    np.testing.assert_array_equal(run(), before)


def test_an_error_leaves_the_pipeline_as_it_was(stock):
    pipeline, _ = img2img(stock)
    with pytest.raises(KeyboardInterrupt), attention_control(pipeline, REFERENCE, steps=2):
        raise KeyboardInterrupt
    assert not any(module._forward_hooks or module._forward_pre_hooks for module in pipeline.unet.modules())
