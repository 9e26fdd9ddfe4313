"""Colours, gloss, tiles and kept parts, on a ball whose Gaussians are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from editors.patch import matching
from editors.pixels.filters import grow, shrink
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.capture.opening import open_capture
from scenes.editing.carrying.keeping import Keeping
from scenes.media.pictures import MediaFiles, write_png
from scenes.raster.harmonics import C0
from scenes.splats.files import SplatFile, read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.render import photograph, render
from tests.scenes.editing.test_scene_edit import frames_in, rows_of
from tests.scenes.synthetic import (
    CAMERAS,
    CENTRE,
    NEW_VIEWS,
    REST,
    SUBJECT,
    blue_share,
    is_blue,
    subject_share,
    view_of,
)
from visctrl.examples.scene import write_capture

PAINT = {"reference": None, "preset": "light", "patch": {"keep_parts": False}}
GLOSS = 0.25


@pytest.fixture
def glossy(capture):
    """The ball is lit from above, and paler from one side than from the other."""
    ball = SUBJECT.with_degree(1)
    colours = (0.5 * SUBJECT.colours + 0.22) * (0.55 + 0.55 * SUBJECT.means[:, 2:])
    ball = replace(ball, features_dc=(colours - 0.5) / C0, features_rest=ball.features_rest.clone())
    ball.features_rest[:, 2] = GLOSS
    write_capture(capture, ball, REST.with_degree(1), CAMERAS)
    return read_splats(capture / "splats.ply").splats()


def gloss_of(splats):
    """How much paler the ball is from one side than without its harmonics."""
    camera = CAMERAS[3]
    inside = shrink(subject_share(camera) > 0.9, 2)
    return (photograph(splats, camera) / 255 - photograph(splats.with_degree(0), camera) / 255)[inside].mean()


def test_a_colour_keeps_the_gaussians_their_shading_and_their_gloss(edit, glossy, capture, tmp_path):
    report = edit(colour="#2850c8", **PAINT)
    after = read_splats(tmp_path / "out/splats.ply").splats()
    assert "retrain" not in report["seconds"] and len(after) == len(glossy)
    for name in ("means", "scales", "opacities"):
        old, new = (getattr(each, name).sort(dim=0).values for each in (glossy, after))
        assert torch.allclose(old, new, atol=1e-4)
    assert blue_share(tmp_path / "out/splats.ply") > 0.97
    assert gloss_of(glossy) > 0.05 and 0.6 < gloss_of(after) / gloss_of(glossy) < 1.5
    for camera in NEW_VIEWS:
        share = subject_share(camera)
        old, new = (photograph(each, camera).astype(float) for each in (glossy, after))
        inside = shrink(share > 0.9, 2)
        assert np.corrcoef(old[inside].mean(-1), new[inside].mean(-1))[0, 1] > 0.85
        assert np.abs(old - new)[~grow(share > 0.05, 1)].max() <= 8


def test_a_tile_runs_round_the_ball_at_one_size_and_keeps_its_gloss(edit, glossy, tmp_path):
    rows = np.arange(96)[:, None, None] // 24 % 2
    write_png(
        tmp_path / "bands.png", np.tile(np.where(rows, (30, 60, 220), (230, 220, 60)).astype(np.uint8), (1, 96, 1))
    )
    paint = PAINT | {"reference": tmp_path / "bands.png", "transfer": "tile"}
    write_png(tmp_path / "all.png", np.ones((96, 96), bool))
    edit(reference_mask=tmp_path / "all.png", **paint)
    after = read_splats(tmp_path / "out/splats.ply").splats()
    assert 0.5 < gloss_of(after) / gloss_of(glossy) < 1.5
    # Level bands look the same down the middle of the ball from all cameras at one height.
    columns = np.array([photograph(after, camera)[20:52, 48] for camera in CAMERAS[::2]]).astype(float)
    blueness = columns[..., 2] - columns[..., 0]
    assert np.ptp(blueness, axis=1).min() > 100
    assert np.corrcoef(blueness).min() > 0.7


def test_rows_that_are_not_finite_stay_as_they_are_and_none_is_added(edit, capture, tmp_path):
    scene = Splats.joined([SUBJECT, REST]).map(torch.clone)
    scene.opacities[:600:5], scene.means[1:600:50], scene.features_dc[2:600:50] = torch.inf, torch.nan, torch.nan
    SplatFile.of(scene).write(capture / "splats.ply")
    for name, look in {"plain": PAINT | {"colour": "blue"}, "trained": {"iterations": 4}}.items():
        edit(output=tmp_path / name, **look)
        rows = read_splats(tmp_path / name / "splats.ply").rows
        odd = {row.tobytes() for row in rows if not np.isfinite(row.tolist()).all()}
        assert len(odd) >= 24 and odd <= rows_of(capture / "splats.ply")
        assert blue_share(tmp_path / name / "splats.ply") > 0.95


def spot_masks(is_spot):
    scene = Splats.joined([SUBJECT, REST])
    values = torch.cat([is_spot, torch.zeros(len(REST), dtype=torch.bool)]).float()[:, None].expand(-1, 4)
    return [render(scene, camera, values=values).picture[..., 0].numpy() > 0.5 for camera in CAMERAS]


SPOT = (SUBJECT.means - torch.tensor(CENTRE)) @ torch.tensor([0, -0.6, 0.8]) > 0.42


def test_a_kept_part_is_found_where_the_tracker_lost_it_or_strayed(capture):
    true, run = spot_masks(SPOT), Run(Settings(), MediaFiles())
    tracked = [*true[:2], np.zeros_like(true[2]), *true[3:10], np.roll(true[10], 14, axis=0), true[11]]
    keeping = Keeping(Splats.joined([SUBJECT, REST]), open_capture(capture, run).shots, run)
    agreed = keeping(tracked, 0)
    for index in (2, 10):
        assert (agreed[index] ^ true[index]).sum() < 0.25 * true[index].sum()
    assert (keeping.members[: len(SUBJECT)] ^ SPOT).sum() < 0.2 * SPOT.sum()


def test_a_part_that_is_kept_in_one_view_keeps_its_gaussians(edit, capture, tmp_path, monkeypatch):
    true = spot_masks(SPOT)

    def losing_it(views, *_):
        return [true[int(views.name(i)[:3])] & (int(views.name(i)[:3]) in (11, 0, 1)) for i in range(len(views))]

    monkeypatch.setattr("multiview.subjects.keeping.track", losing_it)
    write_png(tmp_path / "spot.png", true[0])
    edit(colour="blue", keep_mask=tmp_path / "spot.png", **PAINT)
    kept = rows_of(tmp_path / "out/splats.ply")
    stayed = np.array([row.tobytes() in kept for row in read_splats(capture / "splats.ply").rows[: len(SUBJECT)]])
    assert stayed[SPOT].mean() > 0.9 and stayed[~SPOT & (SUBJECT.means[:, 2] > 0.5)].mean() < 0.1
    assert is_blue(frames_in(tmp_path / "out/dataset/images")[3])[true[3]].mean() < 0.1


def test_paint_is_as_bright_whether_the_lit_or_the_shaded_side_is_selected(edit, capture, tmp_path):
    toward = (SUBJECT.means - torch.tensor(CENTRE)) @ torch.tensor(CAMERAS[0].axes[2]).float()
    shaded = SUBJECT.colours * (0.6 + 0.4 * torch.tanh(6 * toward))[:, None]
    write_capture(capture, replace(SUBJECT, features_dc=(shaded - 0.5) / C0), REST, CAMERAS)
    levels = []
    for at in (0, 6):
        edit(output=tmp_path / str(at), colour="#2850c8", at=at, **PAINT)
        lit = view_of(tmp_path / f"{at}/splats.ply", CAMERAS[6])[subject_share(CAMERAS[6]) > 0.9]
        levels.append(np.median(lit[:, 2]))
    assert levels[0] == pytest.approx(levels[1], rel=0.08) and levels[0] == pytest.approx(200, rel=0.2)


def test_a_close_up_is_painted_at_the_scale_of_the_first_view(edit, capture, monkeypatch):
    cameras = [CAMERAS[0], *(replace(each, focal=tuple(3 * np.array(each.focal))) for each in CAMERAS[2::2])]
    write_capture(capture / "near", SUBJECT, REST, cameras)
    zooms, zoom = [], matching._zoom

    def recording(similarity, subject, reference, extent):
        zooms.append((extent, subject.extent))
        return zoom(similarity, subject, reference, extent)

    monkeypatch.setattr(matching, "_zoom", recording)
    edit(capture / "near", mask=capture / "near/masks", preset="light", transfer="parts", iterations=1)
    (first, _), (told, by_area) = zooms[0], zooms[-1]
    assert told == pytest.approx(3 * first, rel=0.1) and by_area < 0.85 * told
