import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import visctrl
from scenes.media.io import open_clip, open_photo
from scenes.media.pictures import read_mask
from tests.miniature import MODEL
from tests.visctrl.stand_ins import BOX, FRAMES, WIDTH, centre_of, circle, frame, is_blue, mask_of
from visctrl import Progress, Settings, VisCtrlError, edit_image, edit_video

LIGHT = Settings(preset="light", reference="cut-out.png")


def test_importing_the_package_and_its_settings_loads_no_network_library():
    code = "import sys; from visctrl import Settings, VisCtrlError; import visctrl.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "diffusers", "gradio", "nerfstudio", "numba", "av"} & set(loaded)


def test_every_public_name_resolves():
    assert all(callable(getattr(visctrl, name)) for name in visctrl.__all__)
    with pytest.raises(AttributeError):
        _ = visctrl.edit_sound


def test_a_photo_is_edited_and_reported(drawn):
    report = edit_image("photo.png", "out.png", LIGHT, box=BOX, report="report.json", save_masks="saved")
    edited = open_photo(Path("out.png")).frame(0)
    assert is_blue(edited, circle())
    assert np.array_equal(edited[:, 100:], frame()[:, 100:])
    assert (read_mask(Path("saved/photo.png")) == mask_of(circle())).mean() > 0.98
    assert report == json.loads(Path("report.json").read_text())
    assert (report["views"], report["key_views"], report["unet_evaluations"]) == (1, [0], 0)
    assert report["settings"]["editor"] == "patch" and report["settings"]["box"] == list(BOX)
    assert 0 < sum(report["seconds"].values()) <= report["total_seconds"] + 0.01


def test_a_list_of_frames_is_a_clip(drawn):
    stages = set()
    listener = Progress()
    listener.advance = lambda stage, done, total: stages.add(stage)
    frames = [frame(index) for index in range(FRAMES)]
    edit_video(frames, "out", reference="cut-out.png", preset="light", mask="masks", progress=listener)
    edited = list(open_clip("out"))
    assert len(edited) == FRAMES and all(is_blue(each, circle(index)) for index, each in enumerate(edited))
    assert {"edit", "write"} <= stages


def test_a_preview_is_one_sheet_beside_the_output(drawn):
    report = edit_video("clip.mp4", "out.mp4", LIGHT, mask="masks", at=3, preview=True)
    assert not Path("out.mp4").exists() and report["key_views"] == [3]
    source, tinted, result = np.hsplit(open_photo(Path("out.preview.png")).frame(0)[-len(frame()) :], 3)
    assert source.shape[1] == WIDTH and not np.array_equal(source, tinted)
    assert is_blue(result, circle(3)) and not is_blue(source, circle(3))


def test_frames_are_numbered_from_the_clips_start_when_a_part_is_edited(drawn):
    part = {"start": 0.2, "end": 0.5, "point": centre_of(circle(3))}
    report = edit_video("clip.mp4", "out", LIGHT, at=3, corrections=[{"at": 0, "box": BOX}], **part)
    edited = [is_blue(each, circle(index)) for index, each in enumerate(open_clip("out"))]
    assert edited == [False, False, True, True, True, False]
    assert set(report["key_views"]) <= {2, 3, 4} and report["settings"]["at"] == 3
    assert edit_video("clip.mp4", "part.mp4", LIGHT, at=3, preview=True, **part)["views"] == 3
    assert len(open_clip("part.mp4")) == 3
    with pytest.raises(VisCtrlError, match="Frame 5 is outside --start and --end, which hold frames 2 to 4"):
        edit_video("clip.mp4", "other", LIGHT, at=5, **part)


def test_figures_are_written_under_safe_names(drawn):
    words = {"edit_prompt": "a blue/green circle", "prompt": "a red circle", "victoria": {"steps": 3}}
    edit_image("photo.png", "out.png", model=str(MODEL), save_attention="figures", **words)
    written = list(Path("figures").glob("[!.]*"))
    assert written and all(path.is_file() and path.suffix == ".png" for path in written)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("photo.png", {"overwrite": True}, "would overwrite the input"),
        ("cut-out.png", {"overwrite": True}, "would overwrite the input"),
        ("out.png", {"report": "mask.png", "mask": "mask.png", "overwrite": True}, "would overwrite the input"),
        ("reference.png", {}, "exists. Add --overwrite"),
        ("out.png", {"report": "out.png"}, "Two outputs"),
        ("out.png", {"save_attention": "figures"}, "--save-attention shows Stable Diffusion"),
        ("out.png", {"strenght": 1}, "Did you mean 'strength'"),
        ("out.png", {"report": "clip.mp4/report.json"}, "clip.mp4"),
    ],
)
def test_a_mistake_is_refused_before_any_work(drawn, monkeypatch, output, options, message):
    monkeypatch.setattr("multiview.pipeline.edit_views", lambda *_: pytest.fail("the edit began"))
    before = {path: path.read_bytes() for path in drawn.rglob("*.*")}
    with pytest.raises(VisCtrlError, match=message):
        edit_image("photo.png", output, LIGHT, **options)
    assert {path: path.read_bytes() for path in drawn.rglob("*.*")} == before
