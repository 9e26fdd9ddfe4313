import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pytest
import torch
import yaml
from numpy.lib.recfunctions import drop_fields
from PIL import Image
from scipy.spatial.transform import Rotation

from editors.pixels.filters import grow, overlap
from multiview.pictures.geometry import Box
from multiview.running.store import digest
from scenes.media.pictures import PictureViews, list_pictures, read_mask, write_png
from scenes.splats.camera import Similarity
from scenes.splats.files import SplatFile, read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.paths import orbit
from scenes.splats.render import photograph
from tests.miniature.drawing import Shape, draw
from tests.scenes import synthetic
from tests.scenes.synthetic import CAMERAS, NEW_VIEWS, REST, SUBJECT, VIEWS, blue_share, is_blue, subject_share, view_of
from visctrl.examples.scene import balls, ring, write_capture
from visctrl.scene import capture_views


def frames_in(folder):
    return list(PictureViews(list_pictures(folder)))


def rows_of(ply):
    return {row.tobytes() for row in read_splats(ply).rows}


def test_the_subject_changes_from_every_side_and_the_rest_not_by_a_bit(edit, capture, tmp_path):
    before = digest([capture, capture / "images"])
    report = edit(save_masks=tmp_path / "masks")
    out = tmp_path / "out"
    assert {path.name for path in out.glob("[!.]*")} == {"splats.ply", "dataset", "run", "before_after.mp4"}
    assert blue_share(out / "splats.ply") > 0.97
    assert 1 < len(report["key_views"]) < VIEWS
    assert 0 < report["unet_evaluations"] <= 400

    kept = rows_of(out / "splats.ply")
    stayed = np.array([row.tobytes() in kept for row in read_splats(capture / "splats.ply").rows])
    assert stayed[len(SUBJECT) :].mean() > 0.995
    assert stayed[: len(SUBJECT)][SUBJECT.means[:, 2] > 0.4].mean() < 0.01
    assert report["gaussians"]["unchanged"] == stayed.sum()

    pairs = zip(frames_in(capture / "images"), frames_in(out / "dataset/images"), strict=True)
    for path, (source, edited) in zip(list_pictures(capture / "masks"), pairs, strict=True):
        true = read_mask(path)
        assert overlap(read_mask(tmp_path / "masks" / path.name), true) > 0.93
        assert np.array_equal(source[~grow(true, 6)], edited[~grow(true, 6)])
        assert is_blue(edited[true]).mean() > 0.9
    with av.open(out / "before_after.mp4") as film:
        left, right = np.hsplit(next(film.decode(video=0)).to_ndarray(format="rgb24"), 2)
    assert is_blue(right).sum() > 500 > 10 * is_blue(left).sum()
    assert digest([capture, capture / "images"]) == before


def test_arrays_give_the_scene_that_their_files_give(edit, capture, tmp_path):
    edit(iterations=4)
    masks = np.stack([read_mask(path) for path in list_pictures(capture / "masks")])
    with Image.open(capture / "reference.png") as reference:
        report = edit(output=tmp_path / "arrays", iterations=4, mask=masks, reference=np.asarray(reference))
    assert digest(tmp_path / "arrays/splats.ply") == digest(tmp_path / "out/splats.ply")
    assert json.loads(json.dumps(report))["settings"]["mask"] == "<mask in memory>"


def test_a_trained_scene_is_in_the_captures_coordinates_and_light_edits_it(edit, capture, tmp_path):
    far = Similarity(CAMERAS[1].axes, np.array([5.0, -3, 2]), 40)

    def move(content):
        for frame, camera in zip(content["frames"], CAMERAS, strict=True):
            frame["transform_matrix"] = camera.moved(far).to_world.tolist()

    synthetic.change_transforms(capture, move)
    edit(splats=None, iterations=300, preset="light")
    for camera in NEW_VIEWS:
        inside = subject_share(camera) > 0.9
        trained = view_of(tmp_path / "out/original.ply", camera.moved(far))
        assert np.abs(trained.astype(int) - view_of(capture / "splats.ply", camera)).mean() < 14
        assert is_blue(view_of(tmp_path / "out/splats.ply", camera.moved(far))[inside]).mean() > 0.9
    up = far.rotation[:, 2]
    assert read_splats(tmp_path / "out/original.ply").named_up @ up == np.abs(up).max()
    assert len(rows_of(tmp_path / "out/original.ply") & rows_of(tmp_path / "out/splats.ply")) > 1000


def test_a_pattern_stays_on_its_place_of_the_surface(edit, capture, tmp_path):
    """A view painted with stripes that are fixed to the ball must give those stripes from elsewhere."""
    stripes = (SUBJECT.means[:, :1] * 18).sin() > 0
    painted = Splats.joined([SUBJECT, REST]).map(torch.clone)
    painted.features_dc[: len(SUBJECT)] = torch.where(stripes, 1.5, torch.tensor([-1.5, -1.5, 1.0]))
    write_png(tmp_path / "painted.png", photograph(painted, CAMERAS[3], 0.5))
    edit(keyframe=[(3, tmp_path / "painted.png")], reference=None, iterations=100, preset="light")
    camera = ring(1, synthetic.SIZE, synthetic.CENTRE, start=105)[0]
    middle = ~grow(subject_share(camera) < 0.9, 5)
    got, wanted = view_of(tmp_path / "out/splats.ply", camera)[middle], photograph(painted, camera, 0.5)[middle]
    assert np.corrcoef(got[:, 1], wanted[:, 1])[0, 1] > 0.85


def test_photos_in_no_order_are_tracked_from_a_box_in_the_users_numbering(edit, tmp_path):
    cameras = [
        ring(VIEWS, (192, 144), synthetic.CENTRE)[index] for index in np.random.default_rng(0).permutation(VIEWS)
    ]
    shuffled = synthetic.make_capture(tmp_path / "shuffled", cameras)
    box = Box.around(read_mask(shuffled / "masks/005.png"))
    report = edit(shuffled, mask=None, box=box, at=5, save_masks=tmp_path / "out/masks")
    assert 5 in report["key_views"]
    for path in list_pictures(shuffled / "masks"):
        assert overlap(read_mask(tmp_path / "out/masks" / path.name), read_mask(path)) > 0.85
    assert blue_share(tmp_path / "out/splats.ply") > 0.95


def test_masks_follow_the_users_order_and_wrong_ones_are_outvoted(edit, tmp_path):
    shuffled = synthetic.make_capture(tmp_path / "shuffled", CAMERAS[::2] + CAMERAS[1::2])
    (tmp_path / "given").mkdir()
    for index, path in enumerate(list_pictures(shuffled / "masks")):
        wrong = {4: np.zeros((72, 96), bool), 7: np.roll(read_mask(path), 35, axis=1)}
        write_png(tmp_path / "given" / f"mask {index + 1}.png", wrong.get(index, read_mask(path)))
    edit(shuffled, mask=tmp_path / "given")
    for path in list_pictures(shuffled / "masks"):
        assert overlap(read_mask(tmp_path / "out/dataset/masks" / path.name), read_mask(path)) > 0.85


def test_paper_edits_every_view_on_its_own(edit, tmp_path):
    report = edit(preset="paper", visctrl={"passes": 1, "first_steps": 5})
    assert report["key_views"] == list(range(VIEWS))
    assert blue_share(tmp_path / "out/splats.ply") > 0.9


def test_two_subjects_each_take_their_own_look(edit, capture, tmp_path):
    bystander = len(balls([((0, 0, 0), 0.2, (0, 0, 0))], 0.035))
    write_capture(tmp_path / "second", REST[:bystander], Splats.joined([SUBJECT, REST[bystander:]]), CAMERAS)
    yellow = Shape("circle", "yellow")
    write_png(tmp_path / "yellow.png", np.dstack([draw([yellow]), yellow.cover()]))
    listed = [{"mask": "capture/masks"}, {"mask": "second/masks", "reference": "yellow.png"}]
    (tmp_path / "subjects.yaml").write_text(yaml.safe_dump(listed))
    edit(mask=None, subjects=tmp_path / "subjects.yaml")
    assert blue_share(tmp_path / "out/splats.ply") > 0.95
    red, green, blue = view_of(tmp_path / "out/splats.ply", CAMERAS[3])[
        read_mask(tmp_path / "second/masks/003.png")
    ].mean(0)
    assert red > 0.8 * green > 1.5 * blue


def test_invert_leaves_the_subjects_gaussians_alone(edit, capture, tmp_path):
    edit(invert=True, preset="light")
    kept = rows_of(tmp_path / "out/splats.ply")
    stayed = np.array([row.tobytes() in kept for row in read_splats(capture / "splats.ply").rows])
    assert stayed[: len(SUBJECT)][SUBJECT.means[:, 2] > 0.5].mean() > 0.9
    assert stayed[len(SUBJECT) :][REST.means.norm(dim=1) > 1].mean() < 0.1


def test_no_strength_changes_nothing(edit, capture, tmp_path):
    edit(strength=0)
    assert (tmp_path / "out/splats.ply").read_bytes() == (capture / "splats.ply").read_bytes()


def test_half_strength_takes_a_painted_view_half_way(edit, capture, tmp_path):
    painted = Splats.joined([SUBJECT, REST]).map(torch.clone)
    painted.features_dc[: len(SUBJECT)] = torch.tensor([-1.5, -1.5, 1.5])
    write_png(tmp_path / "painted.png", photograph(painted, CAMERAS[3], 0.5))
    edit(keyframe=[(3, tmp_path / "painted.png")], reference=None, preset="light", strength=0.5)
    for camera, got in (
        (CAMERAS[4], frames_in(tmp_path / "out/dataset/images")[4]),
        (NEW_VIEWS[1], view_of(tmp_path / "out/splats.ply", NEW_VIEWS[1])),
    ):
        middle = ~grow(subject_share(camera) < 0.9, 5)
        ends = view_of(capture / "splats.ply", camera), photograph(painted, camera, 0.5)
        assert np.abs(got[middle].mean(axis=0) - np.mean(ends, axis=0)[middle].mean(axis=0)).max() < 12


def test_surfels_in_other_axes_are_edited_and_stay_so(edit, tmp_path):
    turns = Rotation.from_quat(
        [Rotation.align_vectors([out], [[0, 0, 1]])[0].as_quat() for out in SUBJECT.means.numpy() - synthetic.CENTRE]
    )
    discs = replace(SUBJECT, quats=torch.tensor(np.roll(turns.as_quat(), 1, axis=1)).float())
    flip = Similarity(np.diag([1.0, -1, -1]))
    rows = SplatFile.of(Splats.joined([discs, REST]).moved(flip)).rows
    SplatFile(drop_fields(rows, "scale_2", usemask=False)).write(tmp_path / "surfels.ply")
    edit(splats=tmp_path / "surfels.ply")
    after = read_splats(tmp_path / "out/splats.ply")
    assert after.names == read_splats(tmp_path / "surfels.ply").names
    SplatFile.of(after.splats().moved(flip)).write(tmp_path / "back.ply")
    assert blue_share(tmp_path / "back.ply") > 0.95


def test_a_rigs_saved_masks_are_read_back(edit, capture, tmp_path):
    def into_a_rig(content):
        for index, frame in enumerate(content["frames"]):
            name = f"{['left', 'right'][index // 6]}/{index % 6}.png"
            for kind in ("images", "masks"):
                (capture / kind / name).parent.mkdir(exist_ok=True)
                (capture / kind / f"{index:03d}.png").rename(capture / kind / name)
            frame["file_path"] = f"images/{name}"

    synthetic.change_transforms(capture, into_a_rig)
    edit(strength=0, save_masks=tmp_path / "saved")
    edit(output=tmp_path / "again", strength=0, mask=tmp_path / "saved")
    for true in (capture / "masks").rglob("*.png"):
        again = tmp_path / "again/dataset/masks" / true.relative_to(capture / "masks")
        assert overlap(read_mask(again), read_mask(true)) > 0.93


def test_an_object_drawn_by_another_tool_gets_gaussians_of_its_own(edit, capture, tmp_path):
    """The paper's sunglasses: a yellow knob stands out of the ball, at a slightly different place in every view."""
    generator, place = np.random.default_rng(0), np.array([0, 0, 1.12])
    (tmp_path / "drawn").mkdir()
    for index, camera in enumerate(CAMERAS):
        knob = balls(
            [(tuple(place + generator.normal(0, 0.012, 3)), generator.uniform(0.15, 0.17), (1, 0.9, 0.1))], 0.03
        )
        scene = Splats.joined([SUBJECT, REST, knob.map(lambda values: values.float())])
        write_png(tmp_path / "drawn" / f"{index:03d}.png", photograph(scene, camera, 0.5))
    shutil.copy(tmp_path / "drawn/000.png", tmp_path / "look.png")
    drawn = frames_in(tmp_path / "drawn")[0]
    whole = read_mask(capture / "masks/000.png") | (drawn != frames_in(capture / "images")[0]).any(axis=-1)
    write_png(tmp_path / "look.png", np.dstack([drawn, whole * np.uint8(255)]))
    edit(start_from=tmp_path / "drawn", reference=tmp_path / "look.png", grow=14, iterations=150)

    def is_yellow(colours):
        return colours[..., :2].min(axis=-1) > 2 * colours[..., 2] + 0.15 * colours.max()

    after = read_splats(tmp_path / "out/splats.ply").splats()
    outside = ((after.means - torch.tensor(synthetic.CENTRE)).norm(dim=1) > 0.58) & (after.opacities[:, 0] > -1)
    near = (after.means - torch.tensor(place)).norm(dim=1) < 0.25
    assert is_yellow(after[outside & near].colours.numpy()).sum() >= 20
    for camera in NEW_VIEWS:
        x, y = camera.project(place)[0].astype(int)
        assert (
            is_yellow(view_of(tmp_path / "out/splats.ply", camera)[y - 2 : y + 3, x - 2 : x + 3].astype(float)).mean()
            > 0.8
        )


def test_splats_alone_are_edited_from_views_around_them(edit, tmp_path, monkeypatch):
    monkeypatch.setattr("scenes.capture.alone.rendering._SIDE", 64)
    SplatFile.of(SUBJECT, ("Vertical Axis: z",)).write(tmp_path / "ball.ply")
    (tmp_path / "alphas").mkdir()
    aim = {"look_at": [0, 0, 0.5], "distance": 1.9}
    for path in capture_views(tmp_path / "ball.ply", **aim).paths:
        write_png(tmp_path / "alphas" / path.name, read_mask(path))
    report = edit(tmp_path / "ball.ply", splats=None, mask=tmp_path / "alphas", splat_format="spz", **aim)
    assert report.items() >= (aim | {"up": [0, 0, 1], "splats": str(tmp_path / "out/splats.spz")}).items()
    assert read_splats(tmp_path / "out/splats.spz").splats().means.mean(dim=0) == pytest.approx([0, 0.5, 0], abs=0.1)
    ball, edited = (read_splats(tmp_path / name) for name in ("ball.ply", "out/splats.ply"))
    for camera in orbit(ball.splats(), ball.up, [(15, 3)], 64):
        before, after = (photograph(file.splats(), camera, background=1.0) for file in (ball, edited))
        outline = before.min(axis=-1) < 128
        assert is_blue(after[outline]).mean() > 0.85
        assert after[~grow(outline, 4)].min() > 235


def test_a_result_can_be_edited_again_from_its_dataset_and_run(edit, capture, tmp_path):
    edit()
    again = edit(tmp_path / "out/dataset", tmp_path / "again", splats=tmp_path / "out/run/config.yml", strength=0)
    assert again["views"] == VIEWS
    space = json.loads((tmp_path / "out/run/dataparser_transforms.json").read_text())
    camera = NEW_VIEWS[0].moved(Similarity.from_matrix(space["transform"], space["scale"]))
    first, second = view_of(tmp_path / "out/splats.ply", NEW_VIEWS[0]), view_of(tmp_path / "again/splats.ply", camera)
    assert np.abs(first.astype(int) - second).max() <= 2


@pytest.mark.parametrize("splats", ["splats.ply", None])
def test_a_preview_trains_nothing(edit, capture, tmp_path, splats):
    report = edit(preview=True, at="004.png", splats=splats and capture / splats)
    assert report["key_views"] == [4]
    assert "train" not in report["seconds"]
    assert is_blue(frames_in(tmp_path)[0]).sum() > 300
    assert not (tmp_path / "out").exists()
