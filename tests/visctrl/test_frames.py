"""Arrays in, arrays out."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from multiview.running.store import digest
from tests.miniature import MODEL
from tests.visctrl.evaluation.offline import no_downloads  # noqa: F401
from tests.visctrl.stand_ins import FRAMES, HEIGHT, WIDTH, circle, frame, is_blue, mask_of
from visctrl import Settings, Subject, VisCtrlError, edit_frames, edit_image, edit_video, evaluate

CLIP = np.stack([frame(index) for index in range(FRAMES)])
MASKS = np.stack([mask_of(circle(index)) for index in range(FRAMES)])
BLUE = np.dstack([CLIP[0][..., ::-1], MASKS[0] * np.uint8(255)])
"""A cut-out reference."""
PAINTED = np.where(MASKS[0][..., None], BLUE[..., :3], CLIP[0])
QUICK = {"model": str(MODEL), "precision": "float32", "visctrl": {"passes": 1, "steps": 5}}


def read(path):
    with Image.open(path) as image:
        return np.asarray(image)


def test_frames_are_those_of_the_files_and_nothing_is_written(drawn):
    Path("frames").mkdir()
    for index, each in enumerate(CLIP):
        Image.fromarray(each).save(f"frames/{index:05d}.png")
    edit_video("frames", "out", preset="light", reference="cut-out.png", mask="masks", save_layer="layer")
    before = set(drawn.rglob("*"))
    edits = list(edit_frames(CLIP, preset="light", reference=read("cut-out.png"), mask=MASKS))
    assert set(drawn.rglob("*")) == before and len(edits) == FRAMES
    for index, edit in enumerate(edits):
        assert np.array_equal(edit.picture, read(f"out/{index:05d}.png")) and is_blue(edit.picture, circle(index))
        assert edit.matte.dtype == np.float32
        assert np.abs(255 * edit.matte - read(f"layer/{index:05d}.png")[..., 3]).max() <= 0.501
    from_files = edit_frames("frames", preset="light", reference="cut-out.png", mask="masks")
    assert all(np.array_equal(one.picture, other.picture) for one, other in zip(edits, from_files, strict=True))


NOISE = np.random.default_rng(0).random(CLIP[:2].shape)
FLOATS = (CLIP[:2] + NOISE) / 256
FORMS = {
    "uint16": (FLOATS * 65535).astype(np.uint16),
    "int64": CLIP[:2].astype(np.int64),
    "float16": FLOATS.astype(np.float16),
    "float64 with highlights": np.where(NOISE > 0.999, 7.0, FLOATS),
    "RGBA": np.concatenate([CLIP[:2], (255 * NOISE[..., :1]).astype(np.uint8)], 3),
    "grey": CLIP[:2, ..., 0],
    "Pillow": [Image.fromarray(each) for each in CLIP[:2]],
    "reversed channels": CLIP[:2, ..., ::-1].copy()[..., ::-1],
    "tensor": torch.tensor(FLOATS, dtype=torch.float32, requires_grad=True),
    "tensor with channels first": torch.from_numpy(CLIP[:2]).permute(0, 3, 1, 2),
}


@pytest.mark.parametrize("form", FORMS)
def test_untouched_pixels_come_back_exactly_in_the_frames_own_form(form):
    edits = edit_frames(FORMS[form], preset="light", reference=BLUE, mask=MASKS[:2])
    for index, (given, (picture, matte)) in enumerate(zip(FORMS[form], edits, strict=True)):
        source = np.asarray(given.detach() if torch.is_tensor(given) else given)
        source = np.dstack([source] * 3) if form == "grey" else source
        assert (picture.dtype, picture.shape) == (source.dtype, source.shape) and picture.flags.writeable
        if "first" in form:
            picture, source = np.moveaxis(picture, 0, 2), np.moveaxis(source, 0, 2)
        assert 0.7 < (matte == 0).mean() < 0.9 and np.array_equal(picture[matte == 0], source[matte == 0])
        assert np.array_equal(picture[..., 3:], source[..., 3:]) and is_blue(picture[..., :3], circle(index))


def test_a_generator_is_a_clip_even_if_it_reuses_its_buffer():
    def reusing(buffer):
        for buffer[...] in CLIP[:3]:
            yield buffer

    look = {"preset": "light", "reference": BLUE}
    edits = edit_frames(reusing(CLIP[0].copy()), mask=iter(MASKS[:3]), **look)
    for edit, expected in zip(edits, edit_frames(CLIP[:3], mask=MASKS[:3], **look), strict=True):
        assert np.array_equal(edit.picture, expected.picture)


def test_memory_does_not_grow_with_a_generators_frames():
    def edit(count):
        frames = (np.full((240, 320, 3), index, np.uint8) for index in range(count))
        masks = np.broadcast_to(np.pad(np.ones((6, 8), bool), ((21, 21), (28, 28))), (count, 48, 64))
        for _ in edit_frames(frames, reference=BLUE, mask=masks, every_view=True, strength=0, **QUICK):
            pass

    def peak(count):
        tracemalloc.start()
        try:
            edit(count)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    edit(2)
    assert peak(28) < peak(8) + 5 * 240 * 320 * 3


def test_writing_results_over_the_frames_is_noticed():
    frames = CLIP.copy()
    edits = edit_frames(frames, preset="light", reference=BLUE, mask=MASKS)
    frames[:] = 0
    with pytest.raises(VisCtrlError, match=r"Frame \d changed during the edit"):
        list(edits)


@pytest.mark.parametrize(
    ("frames", "options", "message"),
    [
        ([], {}, "no frames"),
        (None, {}, "Can't take frames from NoneType"),
        (CLIP[0], {}, "one picture"),
        (torch.zeros(3, HEIGHT, WIDTH), {}, "one picture"),
        ([CLIP[0], "b.png"], {}, "Frame 1 is of type str"),
        ([CLIP[0], CLIP[1][:50]], {}, "Frame 1 is 160x50 but frame 0 is 160x96"),
        (np.zeros((2, 9, 9, 9)), {}, r"shape \(9, 9, 9\)"),
        (CLIP.astype(np.float32), {}, "Divide it"),
        (CLIP / 127.5 - 1, {}, "normalisation"),
        (CLIP.astype(int) * 257, {}, "past 255"),
        (CLIP.astype(complex), {}, "is complex128"),
        (CLIP, {"mask": MASKS[:2]}, "<mask in memory> has 2 pictures for 6 views"),
        (CLIP, {"mask": MASKS[0, :20]}, "<mask in memory> is 160x20"),
        (CLIP, {"mask": [*MASKS[:5], None]}, "Frame 5 of <mask in memory> is of type NoneType"),
        (CLIP, {"reference": BLUE.astype(float)}, "<reference in memory> holds floats"),
        (CLIP, {"reference": np.zeros(5)}, "Setting 'reference'"),
        (CLIP, {"keyframe": [(9, PAINTED)]}, "no view 9"),
        (CLIP, {"settings": BLUE}, "reference=picture"),
        (CLIP, {"output": "out.mp4"}, "no setting 'output'"),
    ],
)
def test_a_mistake_is_named_by_the_call_itself(frames, options, message):
    with pytest.raises(VisCtrlError, match=message):
        edit_frames(frames, **{"preset": "light", "reference": BLUE, "mask": MASKS} | options)


@pytest.mark.parametrize("opened", [read, Image.open])
def test_a_photo_from_memory_equals_that_from_files(drawn, opened):
    Image.fromarray(read("cut-out.png")[..., 3]).save("cut.png")
    files = {"reference": "reference.png", "reference_mask": "cut.png", "mask": "mask.png"}
    edit_image("photo.png", "files.png", **files, **QUICK)
    arrays = {name: opened(path) for name, path in files.items()}
    report = edit_image(opened("photo.png"), "arrays.png", report="report.json", **arrays, **QUICK)
    assert np.array_equal(read("arrays.png"), read("files.png"))
    assert report == json.loads(Path("report.json").read_text())
    assert report["settings"]["reference"] == ["<reference in memory>"]


def test_a_keyframe_from_memory_equals_its_file(drawn):
    Image.fromarray(PAINTED).save("painted.png")
    by_file, by_array = (
        [each.picture for each in edit_frames(CLIP[:3], subjects=[Subject(mask=MASKS[:3], keyframe=[(0, painted)])])]
        for painted in ("painted.png", PAINTED)
    )
    assert np.array_equal(by_file, by_array) and is_blue(by_array[2], circle(2))


def test_stored_work_is_found_by_content(tmp_path, monkeypatch):
    def evaluations(source, reference):
        options = {"reference": reference, "mask": MASKS[0].copy(), "overwrite": True}
        return edit_image(source, tmp_path / "out.png", **options, **QUICK)["unet_evaluations"]

    monkeypatch.setenv("VISCTRL_CACHE", str(tmp_path / "cache"))
    source, reference = FORMS["uint16"][0].copy(), BLUE.copy()
    assert evaluations(source, reference) > 0 == evaluations(source.copy(), reference.copy())
    reference[48, 48, 0] += 9
    assert evaluations(source, reference) > 0
    source[48, 48, 0] += 1
    assert evaluations(source, reference) > 0


def test_settings_keep_their_own_copy_through_changes_and_pickling():
    reference = BLUE.copy()
    settings = Settings(reference=reference, corrections=[{"at": 1, "mask": MASKS[1]}])
    key = digest(settings)
    reference[:] = 0
    assert digest(pickle.loads(pickle.dumps(settings.replace()))) == key
    assert digest(settings.replace(reference=reference)) != key
    several = Settings(reference=CLIP[:2], reference_mask=MASKS[:2], edit_prompt="a cat")
    assert len(several.reference) == len(several.reference_mask) == 2 and several.preset == "visctrl"


def test_arrays_are_measured_as_their_files_are(drawn):
    Image.fromarray(PAINTED).save("painted.png")
    by_files = evaluate("photo.png", "painted.png", reference="cut-out.png", masks="mask.png")
    by_arrays = evaluate(CLIP[0], Image.fromarray(PAINTED), reference=read("cut-out.png"), masks=MASKS[0])
    assert by_arrays.metrics == by_files.metrics and by_files.metrics["ssim"] < 1
    assert evaluate(CLIP, CLIP / 255, masks=MASKS).metrics["ssim"] == pytest.approx(1)
