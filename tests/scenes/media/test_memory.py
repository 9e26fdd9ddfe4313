"""A Pillow image or an array is read as its file would be."""

import numpy as np
import pytest
import torch
from PIL import ExifTags, Image, ImageCms

from editors.errors import VisCtrlError
from multiview.settings import Subject
from scenes.media.pictures import MediaFiles

FILES = MediaFiles()
PICTURE = np.random.default_rng(0).integers(0, 256, (30, 40, 4), np.uint8)
MASK = np.pad(np.ones((14, 20), bool), ((4, 12), (6, 14)))


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return {"exif": exif}


def swapped_primaries():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    return {"icc_profile": swapped.replace("sRGB".encode("utf-16-be"), "mine".encode("utf-16-be"))}


@pytest.mark.parametrize(
    ("mode", "name", "tags"),
    [
        *((mode, "a.png", dict) for mode in ("RGB", "RGBA", "L", "LA", "P", "1", "I;16")),
        *(("RGB", name, turned) for name in ("a.jpg", "a.png", "a.tif", "a.webp")),
        ("CMYK", "a.jpg", dict),
        ("RGB", "a.png", swapped_primaries),
    ],
)
def test_a_pillow_image_is_its_file(tmp_path, mode, name, tags):
    deep = Image.fromarray(PICTURE[..., 0] * np.uint16(250))
    (deep if mode == "I;16" else Image.fromarray(PICTURE).convert(mode)).save(tmp_path / name, **tags())
    with Image.open(tmp_path / name) as image:
        subject = Subject(reference=image, mask=image)
    for held, filed in zip(FILES.picture(subject.reference[0]), FILES.picture(tmp_path / name), strict=True):
        assert np.array_equal(held, filed)
    assert np.array_equal(FILES.mask(subject.mask), FILES.mask(tmp_path / name))


@pytest.mark.parametrize(
    "mask",
    [
        *(MASK, MASK[None], MASK[..., None], MASK[None, None], [MASK], Image.fromarray(MASK)),
        *(MASK.astype(kind) for kind in (np.uint8, np.int64, np.float16, np.float64)),
        *(MASK * 255.0, MASK * 70_000, np.where(MASK, 9.0, -9.0)),
        torch.from_numpy(MASK).to(torch.bfloat16),
    ],
)
def test_a_mask_in_any_form_selects_the_same(mask):
    place = Subject(mask=mask).mask
    assert not FILES.has_one_per_view(place) and np.array_equal(FILES.mask(place), MASK)


def test_an_image_whose_file_is_closed_or_cut_short_is_named(tmp_path):
    Image.fromarray(PICTURE).save(path := tmp_path / "a.png")
    with Image.open(path) as closed:
        pass
    path.write_bytes(path.read_bytes()[:999])
    with Image.open(path) as cut:
        for image in (closed, cut):
            with pytest.raises(VisCtrlError, match="<reference in memory> can't be read"):
                Subject(reference=image)
