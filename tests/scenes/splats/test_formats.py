"""The viewers' formats. splat-transform 2.7.1 made the files in converted/ from the source.ply there."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from editors.errors import VisCtrlError
from scenes.capture.opening import open_views
from scenes.splats.camera import Similarity
from scenes.splats.exporting import FORMATS, export
from scenes.splats.files import is_splat_file, read_splats
from scenes.splats.formats.faults import MAX_GAUSSIANS
from scenes.splats.formats.quantising import palette_of
from scenes.splats.gaussians import Splats
from scenes.splats.paths import orbit
from scenes.splats.render import photograph
from visctrl.scene import SplatFormat, is_capture

CONVERTED = Path(__file__).parent / "converted"
SOURCE = read_splats(CONVERTED / "source.ply").splats()
DOWN = np.array([0.0, -1, 0])
CAMERAS = orbit(SOURCE, DOWN, [(20, 3)], 48)
FROM_SPZ = Similarity(np.diag([1.0, -1, -1]))


def as_viewers_show(path):
    splats = read_splats(path).splats()
    return splats.moved(FROM_SPZ) if path.suffix == ".spz" else splats


def difference(first, second, cameras=CAMERAS):
    """In 8-bit levels, where something is drawn."""
    a, b = (np.array([photograph(each, camera) for camera in cameras], int) for each in (first, second))
    return np.abs(a - b)[b.any(axis=-1)].mean()


@pytest.fixture
def folder(tmp_path):
    shutil.unpack_archive(CONVERTED / "a.sog", tmp_path / "scene", "zip")
    return tmp_path / "scene"


def change_meta(folder, change):
    meta = json.loads((folder / "meta.json").read_text())
    change(meta)
    (folder / "meta.json").write_text(json.dumps(meta))


@pytest.mark.parametrize("name", ["a.sog", "a.compressed.ply", "3.spz", "4.spz"])
def test_what_splat_transform_wrote_is_read(name):
    assert difference(as_viewers_show(CONVERTED / name), SOURCE) < difference(SOURCE.with_degree(0), SOURCE) / 2


@pytest.mark.skipif(not shutil.which("splat-transform"), reason="needs npm's @playcanvas/splat-transform")
@pytest.mark.parametrize("kind", FORMATS)
def test_splat_transform_reads_what_is_written(tmp_path, kind):
    z_up = SOURCE.moved(Similarity(Rotation.from_euler("x", -90, degrees=True).as_matrix()))
    subprocess.run(["splat-transform", export(tmp_path, kind, z_up, np.eye(3)[2]), tmp_path / "b.ply"], check=True)
    assert difference(read_splats(tmp_path / "b.ply").splats(), SOURCE.with_degree(3 * (kind != "splat"))) < 1.5


@pytest.mark.parametrize("kind", get_args(SplatFormat))
@pytest.mark.parametrize("degree", [0, 1, 3])
def test_each_format_keeps_the_look_and_drops_only_what_cannot_be_drawn(tmp_path, kind, degree):
    scene = Splats.joined([SOURCE, SOURCE[:3]]).with_degree(degree)
    scene.means[-1, 0], scene.quats[-2], scene.features_dc[-3, 1] = torch.nan, 0, torch.inf
    scene.opacities[0], scene.scales[1, 2] = torch.inf, -torch.inf
    shown = as_viewers_show(export(tmp_path, kind, scene, DOWN))
    assert len(shown) == len(SOURCE)
    assert all(values.isfinite().all() for values in vars(shown).values())
    assert difference(shown, scene[:-3].with_degree(degree * (kind != "splat"))) < 1.5


@pytest.mark.parametrize("kind", ["sog", "spz"])
@pytest.mark.parametrize("up", [*np.eye(3), *-np.eye(3)], ids=str)
def test_a_scene_stands_upright_whichever_axis_was_up(tmp_path, kind, up):
    top = Splats.round(torch.tensor(3 * up[None]).float(), torch.ones(1), torch.ones(1, 3), 0.9)
    assert as_viewers_show(export(tmp_path, kind, top, up + 0.2)).means[0] == pytest.approx([0, -3, 0], abs=1e-3)


@pytest.mark.parametrize("scale", [0.05, 5000])
def test_an_spz_holds_a_scene_of_any_size(tmp_path, scale):
    places = read_splats(export(tmp_path, "spz", SOURCE.moved(Similarity(scale=scale)), -DOWN)).splats().means
    assert (places / scale).sort(dim=0)[0] == pytest.approx(SOURCE.means.sort(dim=0)[0], abs=1e-3)


def test_a_palette_stays_within_its_size_and_near_its_rows():
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(20, 9))[generator.integers(20, size=5000)] + generator.normal(0, 0.01, (5000, 9))
    palette, labels = palette_of(rows.astype(np.float32), 256)
    assert len(palette) <= 256
    assert np.abs(palette[labels] - rows).mean() < 0.01


def test_a_sog_is_a_bundle_a_folder_its_meta_or_a_folder_zipped_by_hand(folder, tmp_path):
    zipped = Path(shutil.make_archive(tmp_path / "b", "zip", tmp_path, "scene")).rename(tmp_path / "b.SOG")
    for path in (folder, folder / "meta.json", zipped):
        assert is_capture(path)
        assert read_splats(path).rows.tobytes() == read_splats(CONVERTED / "a.sog").rows.tobytes()
    (tmp_path / "meta.json").write_text('{"photographer": "me"}')
    assert not is_splat_file(tmp_path)


def test_a_sog_of_version_1_is_read(folder):
    before = read_splats(folder).splats()

    def ranged(name, values):
        low, high = values.min(axis=0), values.max(axis=0)
        pixels = np.rint((values - low) / (high - low) * 255).astype(np.uint8).reshape(8, 8, -1)
        Image.fromarray(pixels).save(folder / f"{name}.webp", lossless=True, exact=True)
        return {"mins": low.tolist(), "maxs": high.tolist(), "files": [f"{name}.webp"]}

    def to_version_1(meta):
        del meta["version"], meta["shN"]
        meta["means"]["shape"] = [meta.pop("count"), 3]
        meta["scales"] = ranged("scales", before.scales.numpy())
        meta["sh0"] = ranged("sh0", np.hstack([before.features_dc, before.opacities]))

    change_meta(folder, to_version_1)
    assert difference(read_splats(folder).splats(), before.with_degree(0)) < 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda meta: meta.update(version=3), "version 3"),
        (lambda meta: meta.update(count=MAX_GAUSSIANS + 1), "past the limit"),
        (lambda meta: meta.update(count=5000), "damaged"),
        (lambda meta: meta.update(count=0), "no Gaussians"),
        (lambda meta: meta.pop("quats"), "damaged"),
        (lambda meta: meta["sh0"].update(files=["gone.webp"]), "lacks its gone.webp"),
        (lambda meta: meta["sh0"].update(files=["../scene/sh0.webp"]), "lacks its"),
    ],
)
def test_a_bad_sog_is_named(folder, change, message):
    change_meta(folder, change)
    with pytest.raises(VisCtrlError, match=f"scene .*{message}"):
        read_splats(folder)


def test_other_bad_files_are_named(folder, tmp_path):
    whole = export(tmp_path, "splat", SOURCE, DOWN).read_bytes()
    contents = {
        "cut.splat": (whole[:-5], "cut short"),
        "text.splat": (b"not splats, text" * 64, "damaged"),
        "empty.splat": (b"", "no Gaussians"),
        "cut.sog": ((CONVERTED / "a.sog").read_bytes()[:-500], "cut short"),
        "my scene.ksplat": (whole, r"GaussianSplats3D.*npx @playcanvas/splat-transform '.*ksplat' '.*my scene.ply'"),
        "lod-meta.json": (b"{}", "for streaming"),
    }
    for name, (content, message) in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(VisCtrlError, match=f"{name}.*{message}"):
            open_views(tmp_path / name, None)
    (folder / "quats.webp").write_bytes((folder / "quats.webp").read_bytes()[:-40])
    with pytest.raises(VisCtrlError, match="cut short"):
        read_splats(folder)
    (folder / "meta.json").unlink()
    with pytest.raises(VisCtrlError, match=r"lacks its meta\.json"):
        open_views(folder, None)
