import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.base import Reference
from editors.light.lens import in_focus_of
from editors.light.split import Light
from editors.material.judging import Material
from editors.material.sample import swatch_sample, thing_sample
from editors.patch.pieces.chart import draped, folded, ironed
from editors.patch.pieces.repeat import Tile, largest_patch, regularity


@st.composite
def subjects(draw):
    """Specks, lines, slivers and whole pictures, in noise, black or white, of which the probe may believe anything."""
    height, width = (draw(st.sampled_from([1, 2, 9, 70, 400])) for _ in range(2))
    generator = np.random.default_rng(draw(st.integers(0, 99)))
    picture = draw(st.sampled_from([0, 1])) + draw(st.sampled_from([0, 1])) * generator.normal(size=(height, width, 3))
    mask = generator.random((height, width)) < draw(st.sampled_from([0, 0.02, 0.7, 1]))
    mask[height // 2, : draw(st.integers(1, width))] = True
    belief = generator.dirichlet(np.full(5, 0.2), (draw(st.sampled_from([4, 30])), 4)).astype(np.float32)
    return picture.clip(0, 1).astype(np.float32), mask, belief


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(subjects())
def test_any_subject_is_lit_with_finite_colours(subject):
    picture, mask, belief = subject
    material = Material.of(picture, mask, belief)
    matte, light = material.matte(picture, mask, belief), Light.of(picture, mask, material.old).within(mask)
    nothing = np.zeros_like(mask)
    chart = folded(ironed(draped(mask, np.eye(2), None, nothing, nothing), mask), light.shading, mask)
    paint = in_focus_of(picture, Tile(picture).at(chart), mask)
    for values in (matte, light.under(paint, mask).on(paint, np.ones(3, np.float32))):
        assert values.shape[:2] == mask.shape and 0 <= values.min() <= values.max() <= 1 + 1e-6


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(subjects())
def test_any_reference_gives_finite_paint(subject):
    picture, mask, belief = subject
    for sample in (thing_sample(Reference(picture, mask), belief, True), swatch_sample(Reference(picture, mask))):
        patch = np.ascontiguousarray(sample.paint[largest_patch(sample.mask)])
        assert patch.size and np.isfinite([regularity(patch), *sample.colour, sample.paint.sum()]).all()
