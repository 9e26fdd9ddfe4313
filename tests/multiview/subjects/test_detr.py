from importlib.metadata import version

import pytest
import skimage.data
import torch
from PIL import Image
from transformers import AutoModelForObjectDetection, ConditionalDetrConfig, DetrConfig

from multiview.finders.detr import detr_pipeline, load_detr

SMALL = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}


def test_the_published_weights_load_without_timm(monkeypatch):
    monkeypatch.delattr("timm.create_model")
    detector = detr_pipeline("facebook/detr-resnet-50", torch.device("cpu"))
    best = max(detector(Image.fromarray(skimage.data.astronaut())), key=lambda each: each["score"])
    assert best["label"] == "person" and best["score"] > 0.99
    assert list(best["box"].values()) == pytest.approx([17, 14, 362, 507], abs=3)


@pytest.mark.skipif(version("timm").startswith("0."), reason="the model to compare with needs timm 1")
@pytest.mark.parametrize(("kind", "dilation"), [(DetrConfig, True), (ConditionalDetrConfig, False)])
def test_the_network_computes_what_timms_does(kind, dilation, tmp_path):
    torch.manual_seed(0)
    original = AutoModelForObjectDetection.from_config(kind(dilation=dilation, **SMALL)).eval()
    assert original.config.backbone_config.model_type == "timm_backbone"
    for name, values in original.model.backbone.state_dict().items():
        # Fresh norms are all alike and fresh blocks add nothing, which would hide a weight in the wrong place.
        values.uniform_(0.5, 1) if values.ndim == 1 and "mean" not in name else values.normal_(0, 0.02)
    original.save_pretrained(tmp_path)
    pixels = torch.randn(1, 3, 96, 128)
    with torch.inference_mode():
        found, expected = (model(pixels).encoder_last_hidden_state for model in (load_detr(str(tmp_path)), original))
    assert expected.shape[1] == (48 if dilation else 12)
    torch.testing.assert_close(found, expected)
