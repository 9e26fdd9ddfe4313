import gzip
import struct

import gsply
import numpy as np
import pytest
import torch
from numpy.lib.recfunctions import append_fields, drop_fields, repack_fields
from plyfile import PlyData, PlyElement

from editors.errors import VisCtrlError
from scenes.splats.files import SplatFile, read_splats
from scenes.splats.formats.faults import MAX_GAUSSIANS
from scenes.splats.paths import orbit
from scenes.splats.render import photograph
from tests.scenes.raster.plain import random_scene


def write(path, rows, **options):
    PlyData([PlyElement.describe(rows, "vertex")], **options).write(path)
    return path


def assert_same(first, second):
    assert all(map(torch.equal, vars(first).values(), vars(second).values(), strict=True))


@pytest.mark.parametrize("degree", range(5))
@pytest.mark.parametrize("options", [{}, {"text": True}, {"byte_order": ">"}])
def test_any_degree_property_order_and_encoding_is_read(tmp_path, degree, options):
    splats, _ = random_scene(20, (8, 8), degree=degree)
    rows = SplatFile.of(splats).rows
    names = [name for name in np.random.default_rng(0).permutation(rows.dtype.names) if name[0] != "n"]
    file = read_splats(write(tmp_path / "a.ply", repack_fields(rows[names]), **options))
    assert file.degree == degree
    assert_same(file.splats(), splats.with_degree(min(degree, 3)))


def test_the_layout_is_the_one_that_other_readers_expect(tmp_path):
    splats, _ = random_scene(20, (8, 8))
    SplatFile.of(splats).write(tmp_path / "a.ply")
    theirs = gsply.plyread(tmp_path / "a.ply")
    assert np.array_equal(theirs.shN, splats.features_rest)
    assert np.array_equal(theirs.quats, splats.quats)


@pytest.mark.parametrize("order", "<>")
def test_untouched_rows_keep_their_bits_and_their_own_properties(tmp_path, order):
    splats, _ = random_scene(20, (8, 8), degree=4)
    rows = append_fields(SplatFile.of(splats).rows, "label", np.arange(20, dtype="u1"), usemask=False)
    rows["x"][3] = np.nan
    file = read_splats(write(tmp_path / "a.ply", rows, byte_order=order, comments=["kept"]))
    gone, new = np.arange(20) % 2 == 0, random_scene(5, (8, 8), seed=1)[0]
    file.replacing(gone, new).write(tmp_path / "b.ply")
    after = read_splats(tmp_path / "b.ply")
    assert after.rows[:10].tobytes() == rows[~gone].tobytes()
    assert after.comments == ("kept",)
    assert_same(after.splats()[10:], new)


def test_surfels_are_read_flat_and_written_back_with_two_scales(tmp_path):
    splats, camera = random_scene(200, (48, 48), scale=0.2)
    rows = drop_fields(SplatFile.of(splats).rows, "scale_2", usemask=False)
    file = read_splats(write(tmp_path / "a.ply", rows))
    assert torch.equal(file.splats().scales[:, :2], splats.scales[:, :2])
    assert (file.splats().scales[:, 2] < splats.scales[:, :2].amin(dim=1) - 5).all()
    # New Gaussians may be thin along any of their axes.
    splats.scales[torch.arange(200), torch.arange(200) % 3] = -12
    file.replacing(np.ones(200, bool), splats).write(tmp_path / "b.ply")
    after = read_splats(tmp_path / "b.ply")
    assert after.rows.dtype == rows.dtype
    assert photograph(splats, camera).mean() > 20
    assert np.abs(photograph(after.splats(), camera).astype(int) - photograph(splats, camera)).max() <= 2


def test_nerfstudios_rgb_export_is_read_and_written(tmp_path):
    splats, _ = random_scene(20, (8, 8), degree=0)
    rows = SplatFile.of(splats).rows
    rows = repack_fields(rows[[name for name in rows.dtype.names if not name.startswith("f_")]])
    rows = append_fields(rows, ["red", "green", "blue"], [np.full(20, v, "u1") for v in (255, 51, 0)], usemask=False)
    file = read_splats(write(tmp_path / "a.ply", rows))
    assert file.splats().colours[0].tolist() == pytest.approx([1, 0.2, 0], abs=1e-6)
    assert file.replacing(np.ones(20, bool), file.splats()).rows["green"].tolist() == [51] * 20


@pytest.mark.parametrize("name", ["a.compressed.ply", "3.spz", "4.spz"])
def test_compressed_files_look_like_their_source(tmp_path, name):
    splats, camera = random_scene(600, (64, 64), scale=0.1)
    splats.features_rest.mul_(0.3)
    SplatFile.of(splats).write(tmp_path / "plain.ply")
    data, path = gsply.plyread(tmp_path / "plain.ply"), tmp_path / name
    if name.endswith(".spz"):
        gsply.write_spz(path, data, version=int(name[0]))
    else:
        gsply.plywrite(path, data, compressed=True)
    assert np.abs(photograph(read_splats(path).splats(), camera).astype(int) - photograph(splats, camera)).mean() < 3
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(VisCtrlError, match="cut short"):
        read_splats(path)


def test_the_real_samples(data):
    plain, packed = (read_splats(data / "splats" / name) for name in ("plush-dog.ply", "plush-dog.compressed.ply"))
    camera = orbit(plain.splats(), plain.up, [(15, 1)], 96)[0]
    first, second = (photograph(file.splats(), camera).astype(int) for file in (plain, packed))
    assert first.any(axis=-1).mean() > 0.15
    assert np.abs(first - second).mean() < 1
    assert len(read_splats(data / "splats/biker.spz").rows) == 152_746


def test_bad_files_are_named(tmp_path):
    rows = SplatFile.of(random_scene(20, (8, 8))[0]).rows
    whole, huge = write(tmp_path / "whole.ply", rows).read_bytes(), MAX_GAUSSIANS + 1
    contents = {
        "cut.ply": (whole[:-100], "cut short"),
        "header.ply": (whole[:60], "cut short"),
        "text.ply": (b"hello", "not a PLY"),
        "empty.ply": (write(tmp_path / "none.ply", rows[:0]).read_bytes(), "no Gaussians"),
        "cloud.ply": (write(tmp_path / "xyz.ply", repack_fields(rows[["x", "y", "z"]])).read_bytes(), "point cloud"),
        "huge.ply": (whole.replace(b"vertex 20", b"vertex %d" % huge), "past the limit"),
        "huge.spz": (gzip.compress(b"NGSP" + struct.pack("<III", 3, huge, 0)), "past the limit"),
        "text.spz": (b"hello", "damaged"),
    }
    for name, (content, message) in contents.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(VisCtrlError, match=f"{name}.*{message}"):
            read_splats(tmp_path / name)
