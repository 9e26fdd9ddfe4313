"""CLIP and LPIPS run here on seeded random weights, which the product's own loading code is made to find."""

import json

import cv2
import numpy as np
import open_clip
import pytest
import torch
import torchvision
from PIL import Image
from rich.console import Console
from safetensors.torch import save_file
from skimage.metrics import structural_similarity
from torchmetrics.functional.image import learned_perceptual_image_patch_similarity

from editors.errors import VisCtrlError
from scenes.media.io import write_frames
from tests.visctrl.evaluation.offline import no_downloads  # noqa: F401
from visctrl.cli import run
from visctrl.evaluation import evaluate, networks
from visctrl.evaluation.pixels import ssim
from visctrl.evaluation.result import METRICS

TINY_CLIP = {
    "embed_dim": 16,
    "quick_gelu": True,
    "vision_cfg": {"image_size": 32, "patch_size": 8, "width": 64, "layers": 1},
    "text_cfg": {"width": 16, "heads": 2, "layers": 1},
}
SUBJECT = np.zeros((64, 96), bool)
SUBJECT[16:48, 24:72] = True


def texture(seed, width=96):
    noise = np.random.default_rng(seed).integers(0, 256, (16, width // 4, 3), np.uint8)
    return cv2.resize(noise, (width, 64), interpolation=cv2.INTER_CUBIC)


SOURCE, LOOK = texture(0), texture(1) // np.array([1, 2, 4], np.uint8)
EDITED = np.where(SUBJECT[..., None], LOOK, SOURCE)


def saved(path, array):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(array).save(path)
    return path


@pytest.fixture
def photos(tmp_path):
    cut = np.dstack([LOOK, SUBJECT * np.uint8(255)])
    arrays = {"source": SOURCE, "edited": EDITED, "reference": cut, "masks": SUBJECT}
    return {name: saved(tmp_path / f"{name}.png", array) for name, array in arrays.items()}


def test_metrics_without_weights_or_inputs_are_listed_with_the_reason(photos):
    result = evaluate(photos["source"], photos["edited"], edit_prompt="a [red] cat")
    assert list(result.metrics) == ["ssim"]
    assert {*result.metrics, *result.unavailable} == set(METRICS)
    for name in ("clip_i_source", "clip_score", "lpips"):
        assert "Can't load" in result.unavailable[name]
        assert "no route" in result.unavailable[name]
    assert result.unavailable["dino_likeness"] == "needs --reference"
    assert result.unavailable["background_lpips"] == "needs --masks"
    screen = Console(width=200, record=True)
    screen.print(result.table())
    assert f"{result.metrics['ssim']:.4f}" in screen.export_text()


def test_clip_metrics_follow_their_definitions(photos, tmp_path, monkeypatch):
    (tmp_path / "tiny.json").write_text(json.dumps(TINY_CLIP))
    open_clip.add_model_config(tmp_path / "tiny.json")
    torch.manual_seed(3)
    model, _, prepare = open_clip.create_model_and_transforms("tiny")
    save_file(model.state_dict(), tmp_path / "tiny.safetensors")
    published = open_clip.pretrained._PRETRAINED
    monkeypatch.setitem(published, "tiny", {"openai": published[networks.CLIP_MODEL][networks.CLIP_WEIGHTS]})
    monkeypatch.setattr(networks, "CLIP_MODEL", "tiny")
    monkeypatch.setattr(open_clip.pretrained, "hf_hub_download", lambda **_: str(tmp_path / "tiny.safetensors"))

    prompts = ["a cat", "a tiger", "a dog", "a red car", "snow", "a green field", "two zebras"]
    with torch.no_grad():
        pixels = torch.stack([prepare(Image.fromarray(frame)) for frame in (SOURCE, EDITED, LOOK)])
        source, edited, look = model.eval().encode_image(pixels, normalize=True)
        texts = model.encode_text(open_clip.tokenize(prompts), normalize=True)
    assert (texts[1:] @ edited).min() < 0 < (texts[1:] @ edited).max()
    for words, text in zip(prompts[1:], texts[1:], strict=True):
        metrics = evaluate(**photos, prompt="a cat", edit_prompt=words).metrics
        assert metrics["clip_i_source"] == pytest.approx(float(edited @ source), abs=1e-5)
        assert metrics["clip_i_reference"] == pytest.approx(float(edited @ look), abs=1e-5)
        assert metrics["clip_score"] == pytest.approx(max(0, 100 * float(edited @ text)), abs=1e-3)
        direction = torch.cosine_similarity(edited - source, text - texts[0], dim=0)
        assert metrics["clip_directional"] == pytest.approx(float(direction), abs=1e-4)
    assert evaluate([SOURCE], [SOURCE], prompt="a cat", edit_prompt="a dog").metrics["clip_directional"] == 0


def test_lpips_sees_the_edit_and_background_lpips_only_what_is_outside(photos, tmp_path, monkeypatch):
    torch.manual_seed(0)
    weights = torchvision.models.alexnet().state_dict()
    # The classifier is 95% of the file, and LPIPS never runs it.
    weights |= {name: torch.zeros(1).expand(value.shape) for name, value in weights.items() if "classifier" in name}
    monkeypatch.setattr(torch.hub, "download_url_to_file", lambda url, path, *_, **__: torch.save(weights, path))
    metrics = evaluate(photos["source"], photos["edited"], masks=photos["masks"]).metrics
    pair = [torch.tensor(frame).permute(2, 0, 1)[None] / 127.5 - 1 for frame in (SOURCE, EDITED)]
    assert metrics["lpips"] == pytest.approx(float(learned_perceptual_image_patch_similarity(*pair)), rel=1e-4)
    assert metrics["lpips"] > 0.001
    assert metrics["background_lpips"] == 0
    assert evaluate([SOURCE], [LOOK], masks=photos["masks"]).metrics["background_lpips"] > 0.001


def test_a_weights_file_can_not_run_code(photos, tmp_path, monkeypatch):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    monkeypatch.setattr(torch.hub, "download_url_to_file", lambda url, path, *_, **__: torch.save(Trap(), path))
    assert "Can't load" in evaluate(photos["source"], photos["edited"]).unavailable["lpips"]
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("band", [2**18, 96 * 20])
def test_ssim_equals_scikit_images(band, monkeypatch):
    monkeypatch.setattr("visctrl.evaluation.pixels._SSIM_PIXELS", band)
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2, "data_range": 255}
    for other in (SOURCE, EDITED, SOURCE // 2):
        assert ssim(SOURCE, other) == pytest.approx(structural_similarity(SOURCE, other, **options), abs=1e-4)


def test_dino_likeness_compares_the_subjects_alone(photos):
    with_masks = evaluate(**photos).metrics
    assert with_masks["dino_likeness"] == pytest.approx(1, abs=1e-4)
    assert with_masks["dino_likeness_source"] < 0.95
    assert evaluate(**photos | {"masks": None}).metrics["dino_likeness"] < 0.99


def test_warp_error_tells_a_carried_edit_from_a_flickering_one():
    def pan(strip):
        return [np.ascontiguousarray(strip[:, 2 * step : 2 * step + 96]) for step in range(5)]

    source, paint = pan(texture(0, 128)), pan(texture(1, 128) // 2)
    steady = evaluate(source, paint).metrics
    assert max(steady["warp_error"], steady["warp_error_source"]) < 2
    flicker = evaluate(source, [frame + np.uint8(20 * (step % 2)) for step, frame in enumerate(paint)]).metrics
    assert flicker["warp_error"] == pytest.approx(20, abs=1)
    assert evaluate(source, [paint[0]] * 5).metrics["warp_error"] > 8


def test_renders_are_matched_by_name_and_may_be_smaller(tmp_path):
    for name, frame in {"a": SOURCE, "b": LOOK}.items():
        saved(tmp_path / f"photos/{name}.png", frame.repeat(2, 0).repeat(2, 1))
        saved(tmp_path / f"renders/{name}.png", frame)
    saved(tmp_path / "renders/0-overview.png", EDITED)
    result = evaluate(tmp_path / "photos", tmp_path / "renders")
    assert (result.views, result.metrics["ssim"]) == (2, pytest.approx(1))


def test_inputs_that_do_not_belong_together_are_refused(photos):
    with pytest.raises(VisCtrlError, match="2 views and the edit 1"):
        evaluate([SOURCE] * 2, [SOURCE])
    with pytest.raises(VisCtrlError, match="its edit is 64x64"):
        evaluate([SOURCE], [SOURCE[:, :64]])
    with pytest.raises(VisCtrlError, match="a mask for every view"):
        evaluate([SOURCE] * 2, [SOURCE] * 2, masks=photos["masks"])
    assert "ssim" in evaluate([SOURCE[:8, :8]] * 2, [SOURCE[:8, :8]] * 2).unavailable


def test_the_command_prints_a_table_and_writes_json(tmp_path, capsys):
    for name, frame in {"source": SOURCE, "edited": EDITED}.items():
        write_frames([frame] * 3, tmp_path / f"{name}.mp4", 10)
    paths = [str(tmp_path / name) for name in ("source.mp4", "edited.mp4", "scores.json")]
    assert run(["evaluate", *paths[:2], "--report", paths[2]]) == 0
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert scores["views"] == 3
    assert 0.5 < scores["metrics"]["ssim"] < 0.95
    assert "Warp error" in capsys.readouterr().out
