import numpy as np
import pytest

from editors.base import Reference
from editors.material import probe
from editors.material.judging import Material
from editors.material.outline import _solve_columns
from editors.material.sample import swatch_sample, thing_sample
from editors.pixels.filters import blur, overlap, resize, shrink
from tests.editors.light.cloth import BODY, GLINT, X, Y, photographed

WINDOW = (np.abs(X + 20) < 33) & (np.abs(Y - 20) < 21)
RED = 0.6, 0.1, 0.1


def belief(fitting, kind=probe.FITTING, finish=probe.GLOSSY):
    """As coarse as the probe's, and a few pixels off."""
    grid = np.zeros((37, 37, 5), np.float32)
    grid[..., kind] = 0.9 * resize(blur(np.roll(fitting, 3, 1).astype(np.float32), 4), (37, 37))
    grid[..., finish] = 1 - grid[..., kind]
    return grid


def kept(picture, grid, **options):
    return BODY & (Material.of(picture, BODY, grid, **options).matte(picture, BODY, grid) < 0.5)


def test_a_fitting_gets_the_pictures_own_outline():
    picture = photographed(np.where(WINDOW[..., None], (0.3, 0.4, 0.45), RED))
    assert overlap(kept(picture, belief(WINDOW)), WINDOW) > 0.96
    assert not kept(picture, belief(WINDOW), keep_parts=False).any()


def test_trim_in_the_paints_own_hue_is_painted_but_a_lamp_is_not():
    picture = photographed(np.where(WINDOW[..., None], (0.9, 0.15, 0.15), RED))
    assert not kept(picture, belief(WINDOW)).any()
    assert overlap(kept(picture, belief(WINDOW, probe.FEATURE)), WINDOW) > 0.8


def test_a_subject_that_is_all_fitting_is_painted_whole():
    assert not kept(photographed(RED), belief(BODY, probe.FEATURE)).any()


def test_a_reference_gives_its_paint_without_highlights_or_fittings():
    picture = photographed(np.where(WINDOW[..., None], (0.3, 0.4, 0.45), RED), gloss=0.7, shading=-Y / 200)
    sample = thing_sample(Reference(picture, BODY), belief(WINDOW), keep_parts=True)
    assert sample.is_plain and not (sample.mask & shrink(WINDOW, 1)).any()
    np.testing.assert_allclose(sample.colour, RED, atol=0.07)
    assert picture[GLINT > 0.5, 1].min() > 0.5 and sample.paint[GLINT > 0.5, 1].max() < 0.3


@pytest.mark.parametrize(("contrast", "is_plain"), [(0, True), (0.1, False)])
def test_a_swatch_with_any_weave_is_not_plain(contrast, is_plain):
    picture = np.dstack([0.5 + contrast * np.sign(np.sin(X / 3))] * 3)
    assert swatch_sample(Reference(picture, np.ones_like(BODY))).is_plain is is_plain


def test_the_line_solver_equals_a_dense_solve():
    first, second, ties = np.random.default_rng(0).random((3, 9, 4), np.float32)
    ties *= np.float32([0, 1, 50, 5000])
    steps = np.diff(np.eye(9), axis=0)
    systems = [np.eye(9) + steps.T @ np.diag(each[:-1]) @ steps for each in ties.T]
    expected = np.linalg.solve(systems, np.dstack([first.T, second.T]))
    _solve_columns((first, second), ties)
    np.testing.assert_allclose(np.dstack([first.T, second.T]), expected, rtol=1e-5)
