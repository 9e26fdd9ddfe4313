"""The klein preset from the command line, on real pipeline classes with random weights, which draw only noise."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import Flux2KleinPipeline, QwenImageEditPlusPipeline
from diffusers.pipelines.qwenimage import pipeline_qwenimage_edit_plus as qwen
from transformers import Qwen3ForCausalLM

from editors.instruction.model import offload_for
from editors.pixels.filters import grow, shrink
from multiview.pictures.layers import to_frame
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import write_png
from scenes.splats.files import read_splats
from tests.miniature import MODEL
from tests.miniature.drawing import GREY, Shape, draw
from tests.miniature.instructed import save_klein, save_qwen
from tests.scenes.synthetic import SUBJECT
from tests.visctrl.stand_ins import FRAMES, HEIGHT, SQUARE, WIDTH, circle, frame, mask_of
from visctrl import unload_models
from visctrl.cli import run

pytestmark = pytest.mark.usefixtures("drawn")
PHOTO = "image photo.png --mask mask.png --output out.png"
LOOK = "--reference cut-out.png"
SUBJECT_MASK = mask_of(circle())


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save_klein(tmp_path_factory.mktemp("klein"))


@pytest.fixture
def klein(model, tmp_path, monkeypatch):
    """Runs a command with no stored work, and gives its report, or None if it failed."""
    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "work"))

    def command(line, *words, model=model):
        quick = ["--preset", "klein", "--model", str(model), "--klein.size", "128", "--report", "report.json"]
        failed = run([*line.split(), *words, *quick, "--overwrite"])
        return None if failed else json.loads(Path("report.json").read_text())

    return command


def overheard(monkeypatch, kind, method="__call__"):
    """The keywords of each call. The pipeline's signature must stay its own."""
    calls, real = [], getattr(kind, method)

    def listening(self, *positional, **named):
        calls.append(named)
        return real(self, *positional, **named)

    listening.__wrapped__ = real
    monkeypatch.setattr(kind, method, listening)
    return calls


def only_the_subject_changed(result, source=None, subject=SUBJECT_MASK):
    changed = np.abs(result.astype(int) - (frame() if source is None else source)).max(2)
    return (changed[subject] > 10).mean() > 0.9 and not changed[~grow(subject, 6)].any()


def photo():
    return open_photo(Path("out.png")).frame(0)


def test_a_photo_is_edited_as_the_model_card_says(klein, monkeypatch):
    calls = overheard(monkeypatch, Flux2KleinPipeline)
    assert klein(f"{PHOTO} {LOOK}", "--prompt", "a red ball")["unet_evaluations"] == 4
    assert only_the_subject_changed(photo())
    (call,) = calls
    crop, reference = call["image"]
    assert (call["num_inference_steps"], call["guidance_scale"], call["width"], call["height"]) == (4, 1, *crop.size)
    assert [np.argmax(np.mean(each, (0, 1))) for each in (crop, reference)] == [0, 2]
    assert "(a red ball)" in call["prompt"] and "image 2" in call["prompt"] and "already" not in call["prompt"]


@pytest.mark.parametrize("references", [0, 1, 3])
def test_an_edit_prompt_works_with_or_without_references(klein, monkeypatch, references):
    calls, words = overheard(monkeypatch, Flux2KleinPipeline), "Make it {gold} & shiny"
    assert klein(f"{PHOTO} --no-weigh-references " + f"{LOOK} " * references, "--edit-prompt", words)
    assert only_the_subject_changed(photo())
    assert words in calls[0]["prompt"] and ("image 2" in calls[0]["prompt"]) == bool(references)
    assert len(calls[0]["image"]) == 1 + min(references, 2)


def test_later_key_views_of_a_clip_see_the_paint_and_keep_it_and_words_are_encoded_once(klein, monkeypatch):
    unload_models()
    calls, encodings = overheard(monkeypatch, Flux2KleinPipeline), overheard(monkeypatch, Qwen3ForCausalLM)
    # It comes into the frame, so that each key view has something new to paint.
    shapes = [Shape("circle", "red", "spotted", x=0.07 * index - 0.05, radius=0.35) for index in range(FRAMES)]
    sources = [to_frame(draw([shape, SQUARE], GREY, HEIGHT, WIDTH)) for shape in shapes]
    Path("frames").mkdir()
    for index, shape in enumerate(shapes):
        write_png(Path(f"frames/{index:05d}.png"), sources[index])
        write_png(Path(f"masks/{index:05d}.png"), mask_of(shape))
    report = klein(f"video frames --mask masks {LOOK} --output out")
    assert 2 < len(calls) == len(report["key_views"]) < FRAMES and len(encodings) == 2
    assert ["already" in call["prompt"] for call in calls] == [False] + [True] * (len(calls) - 1)
    # The model's noise is greenish, and the source has nothing but red, grey and a green that is purer.
    shown = [np.int16(call["image"][0]) for call in calls]
    painted = [((each[..., 1] > each[..., 0] + 15) & (each[..., 0] > 60)).mean() for each in shown]
    assert painted[0] < 0.01 < 0.05 < min(painted[1:])
    assert all((each @ [1, -1, -1] > 120).mean() > 0.02 for each in shown)
    results = list(open_clip("out"))
    assert all(map(only_the_subject_changed, results, sources, map(mask_of, shapes), strict=True))
    # The picture's edge is part of the first outline.
    inside = shrink(mask_of(shapes[0]), 4) & (np.arange(WIDTH) >= 4)
    first, last = results[0][inside], np.roll(results[-1], -round(0.35 * HEIGHT), 1)[inside]
    assert np.abs(first.astype(int) - last).mean() < 0.5 * np.abs(first - first.mean(0)).mean()


def test_a_scene_changes_only_in_its_subject(klein, small_scene, monkeypatch):
    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 2)
    folder, splats, _ = small_scene
    report = klein(f"scene {folder} --splats {splats} --mask {folder / 'masks'} {LOOK} --iterations 4 --output out")
    assert 4 < report["unet_evaluations"] <= 4 * len(report["key_views"])
    kept = {row.tobytes() for row in read_splats(Path("out/splats.ply")).rows}
    stayed = np.array([row.tobytes() in kept for row in read_splats(splats).rows])
    assert stayed[: len(SUBJECT)].mean() < 0.2 < 0.99 < stayed[len(SUBJECT) :].mean()


def test_what_is_kept_stays_and_strength_fades(klein):
    kept = mask_of(Shape(x=circle().x, radius=0.1))
    write_png(Path("kept.png"), kept)
    changes = []
    for strength in (1, 0.5):
        report = klein(f"{PHOTO} {LOOK} --keep-mask kept.png --strength {strength}")
        changes.append(np.abs(photo().astype(int) - frame()))
    assert not changes[0][kept].any() and report["unet_evaluations"] == 0
    assert 0.3 < changes[1].sum() / changes[0].sum() < 0.7


def test_qwens_pipeline_is_guided_in_its_own_way(klein, tmp_path, monkeypatch):
    # It brings all pictures to a megapixel, which would take half a minute here.
    monkeypatch.setattr(qwen, "VAE_IMAGE_SIZE", 128**2)
    calls = overheard(monkeypatch, QwenImageEditPlusPipeline)
    assert klein(f"{PHOTO} {LOOK} --klein.steps 2", model=save_qwen(tmp_path / "qwen"))["unet_evaluations"] == 4
    assert only_the_subject_changed(photo())
    assert (calls[0]["true_cfg_scale"], calls[0]["negative_prompt"], len(calls[0]["image"])) == (4, " ", 2)


def test_an_undistilled_model_is_guided(klein, model):
    index = Path(shutil.copytree(model, "base")) / "model_index.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"is_distilled": False}))
    assert klein(f"{PHOTO} {LOOK} --klein.steps 3", model="base")["unet_evaluations"] == 6


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_offloading_changes_nothing_and_half_precision_is_bfloat16(klein, monkeypatch, device):
    pipelines, real = [], Flux2KleinPipeline.check_inputs
    monkeypatch.setattr(
        Flux2KleinPipeline, "check_inputs", lambda it, **named: pipelines.append(it) or real(it, **named)
    )
    results, places = [], []
    for offload in ("auto", "networks", "layers"):
        assert klein(f"{PHOTO} {LOOK} --device {device} --precision float16 --klein.offload {offload}")
        results.append(photo())
        places.append(pipelines[-1].transformer.device.type)
        assert pipelines[-1].transformer.dtype == torch.bfloat16 and only_the_subject_changed(results[-1])
    assert places == [device, "cpu", "cpu"]
    assert np.abs(np.diff(np.int16(results), axis=0)).max() <= 2


@pytest.mark.parametrize(("card", "offload"), [(8, "layers"), (12, "networks"), (16, "networks"), (24, "none")])
def test_klein_4b_is_offloaded_to_fit_the_card(card, offload):
    assert offload_for([7.75e9, 8.05e9, 0.17e9], free=(card - 1.5) * 2**30) == offload


@pytest.mark.parametrize(
    ("words", "other_model", "message"),
    [
        ([], MODEL, "StableDiffusionPipeline does not edit a list of pictures"),
        ([], "photo.png", "not a diffusers folder"),
        ([], "./absent", "doctor --download --preset klein"),
        (["--klein.guidance", "4"], None, "Drop --klein.guidance"),
        (["--edit-prompt", "gold " * 600], None, "Shorten it"),
        (["--save-attention", "inside"], None, "Use --preset visctrl"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(klein, model, capsys, words, other_model, message):
    assert klein(f"{PHOTO} {LOOK}", *words, model=other_model or model) is None
    assert message in " ".join(capsys.readouterr().err.split()) and not Path("out.png").exists()
