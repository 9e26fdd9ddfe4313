import json
from pathlib import Path

import av
import pytest

from editors.errors import VisCtrlError
from scenes.media.io import open_clip, open_photo
from tests.miniature import MODEL
from tests.miniature.instructed import save_klein
from tests.visctrl.evaluation.offline import no_downloads  # noqa: F401
from tests.visctrl.stand_ins import FRAMES, HEIGHT, WIDTH, circle, is_blue
from visctrl.examples import reproduce as reproducing
from visctrl.examples.demo import demo
from visctrl.examples.media import demo_clip, demo_reference

CASES = """
circle:
  source: photo.png
  mask: mask.png
  reference: cut-out.png
  reference_prompt: a blue striped circle
  prompt: a red circle
  edit_prompt: a blue circle
  victoria: {steps: 6}
  klein: {size: 64}
moving:
  source: clip.mp4
  mask: masks
  visctrl: {passes: 1}
  klein: {size: 64}
  reference: cut-out.png
"""


def test_the_demos_media_is_found_and_the_clip_has_sound():
    with av.open(demo_clip()) as clip:
        assert clip.streams.video and clip.streams.audio
    assert min(open_photo(demo_reference()).size(0)) > 200


def test_the_demo_writes_the_edit_and_the_comparison(drawn):
    demo(Path("demo"), Path("clip.mp4"), Path("cut-out.png"), mask="masks")
    edited, both = open_clip("demo/edited.mp4"), open_clip("demo/before_after.mp4")
    assert len(edited) == len(both) == FRAMES and is_blue(edited.frame(2), circle(2))
    assert both.size(0)[0] / both.size(0)[1] == pytest.approx(2 * WIDTH / HEIGHT)
    assert Path("demo/before_after.png").is_file()


def test_reproduce_runs_every_preset_on_the_miniature(drawn):
    Path("cases.yaml").write_text(CASES)
    reproducing.reproduce(drawn, Path("out"), str(MODEL), klein_model=str(save_klein(drawn / "klein")))
    results = {(each["case"], each["preset"]): each for each in json.loads(Path("out/results.json").read_text())}
    assert len(results) == 10 and "edit_prompt" in results.pop(("moving", "victoria"))["skipped"]
    for (_, preset), result in results.items():
        assert result["total_seconds"] > 0 and result["metrics"]["ssim"] < 1
        assert (result["unet_evaluations"] > 0) == (preset != "light")
        assert "clip_i_reference" in result["unavailable"]
    assert is_blue(open_photo(Path("out/circle/visctrl/edited.png")).frame(0), circle())
    assert results["moving", "paper"]["key_views"] == list(range(FRAMES))
    assert "| circle | victoria |" in Path("out/results.md").read_text()
    width, height = open_photo(Path("out/sheet.png")).size(0)
    assert width == 7 * round(reproducing.TILE_HEIGHT * WIDTH / HEIGHT) and height > 2 * reproducing.TILE_HEIGHT


def test_reproduce_fails_without_the_model_but_keeps_what_ran(drawn):
    Path("cases.yaml").write_text(CASES[: CASES.index("moving")])
    with pytest.raises(VisCtrlError, match="4 of 5 edits failed"):
        reproducing.reproduce(drawn, Path("out"), "./absent", klein_model="./absent")
    table = Path("out/results.md").read_text()
    assert "| circle | light |" in table and "circle, paper: Can't load" in table


def test_reproduces_own_cases_are_sound_for_every_preset(tmp_path):
    from multiview.pipeline import check
    from multiview.running.run import Run
    from scenes.media.pictures import MediaFiles

    photo, clip = reproducing.demo_cases(tmp_path / "inputs")
    assert len(open_clip(clip.source)) == reproducing.DEMO_FRAMES
    for preset in reproducing.PRESETS:
        check(open_photo(photo.source), Run(photo.settings(preset, {}), MediaFiles()))
