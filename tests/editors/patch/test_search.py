"""The compiled search and vote against their plain twins."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from editors.patch.search import CHANNELS, RADIUS, SIDE, improve, vote


def all_costs(target, weights, guides, atlas, atlas_guides, toll):
    """The cost of every atlas patch for every target patch."""
    own, shares, theirs = (sliding_window_view(each, (SIDE, SIDE), (0, 1)) for each in (target, weights, atlas))
    costs = (shares[:, :, None, None] * (own[:, :, None, None] - theirs) ** 2).sum((-3, -2, -1))
    costs = np.pad(costs, [(0, 0), (0, 0), (RADIUS, RADIUS), (RADIUS, RADIUS)], constant_values=np.inf)
    return costs + toll + ((guides[:, :, None, None] - atlas_guides) ** 2).sum(-1)


def test_the_search_reaches_what_trying_every_patch_finds():
    random = np.random.default_rng(0)
    atlas, atlas_guides = random.random((12, 13, CHANNELS), np.float32), random.random((12, 13, 3), np.float32)
    target, weights = random.random((2, 10, 11, CHANNELS), np.float32)
    guides, toll = random.random((4, 5, 3), np.float32), random.random((12, 13), np.float32)
    toll[:, 5] = 1e6
    field, active = np.full((4, 5, 2), 5), np.ones((4, 5), bool)
    rows = [each.reshape(len(each), -1) for each in (target, weights, atlas)]
    for seed in range(150):
        improve(field, active, 1, rows[0], rows[1], guides, rows[2], atlas_guides, toll, 8, seed)
    best = all_costs(target, weights, guides, atlas, atlas_guides, toll).reshape(4, 5, -1).argmin(-1)
    assert np.array_equal(field, np.dstack(np.unravel_index(best, toll.shape)))


@pytest.mark.parametrize(("stride", "zoom"), [(1, 1), (2, 1), (2, 3)])
def test_a_field_that_is_one_shift_gives_the_atlas_back_unblurred(stride, zoom):
    atlas = np.random.default_rng(0).random((30 * zoom, 30 * zoom, 3), np.float32)
    field = np.ascontiguousarray(np.mgrid[0:12:stride, 0:10:stride].transpose(1, 2, 0) + np.array([5, 8]))
    total = vote(field, np.ones(field.shape[:2], bool), stride, atlas, 12 * zoom, 10 * zoom, float(zoom), 1.0)
    np.testing.assert_allclose(
        total[..., :3] / total[..., 3:], atlas[5 * zoom : 17 * zoom, 8 * zoom : 18 * zoom], atol=1e-5
    )
