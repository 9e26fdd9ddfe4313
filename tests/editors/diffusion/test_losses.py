"""VICTORIA's losses and mask, against examples worked by hand."""

from math import exp, log

import pytest
import torch

from editors.diffusion.victoria.losses import (
    distances,
    entity_loss,
    linguistic_mask,
    linking_loss,
    negative_loss,
    positive_loss,
)

# As shares, maps 0, 1 and 2 are (1/2, 1/2), (1/4, 3/4) and (3/4, 1/4).
APART = distances(torch.tensor([[[2.0, 2.0]], [[0.1, 0.3]], [[0.6, 0.2]]]))
NEAR, FAR = log(3) / 8, log(3) / 2


def test_distance_is_the_mean_of_both_divergences():
    assert (0.5 * log(2) + 0.5 * log(2 / 3) + 0.25 * log(1 / 2) + 0.75 * log(3 / 2)) / 2 == pytest.approx(NEAR)
    torch.testing.assert_close(APART, torch.tensor([[0, NEAR, NEAR], [NEAR, 0, FAR], [NEAR, FAR, 0]]))


def test_positive_loss_sums_pairs_and_takes_the_farthest_piece():
    assert positive_loss(APART, [((0,), (1,)), ((1,), (2,))]) == pytest.approx(NEAR + FAR)
    assert positive_loss(APART, [((0, 1), (2,))]) == pytest.approx(FAR)


def test_negative_loss_averages_over_unrelated_words():
    assert negative_loss(APART, [((0,), (1,))], [(2,)]) == pytest.approx(-(NEAR + FAR) / 2)
    assert negative_loss(APART, [((0,), (1,))], [(2,), (2,)]) == pytest.approx(-(NEAR + FAR) / 2)
    assert negative_loss(APART, [((0,), (1,))], []) == 0


def test_entity_loss_is_that_of_the_most_neglected_noun():
    maps = torch.zeros(4, 5, 5)
    maps[0], maps[1], maps[2, 2, 2] = 9, 0.4, 0.8
    # The second word wins one cell, and smoothing leaves it the Gaussian's centre. The start token does not compete.
    centre = (1 / (1 + 2 * exp(-2))) ** 2
    assert entity_loss(maps, [(1,)]) == pytest.approx(0, abs=1e-6)
    assert entity_loss(maps, [(1,), (2,)]) == pytest.approx(1 - centre)


def test_the_loss_is_the_sum_of_the_three():
    maps = torch.rand(6, 4, 4, generator=torch.Generator().manual_seed(0)) / 50
    pairs, unrelated, entities, apart = [((2,), (3, 4))], [(1,)], [(3, 4)], distances(maps)
    parts = positive_loss(apart, pairs), negative_loss(apart, pairs, unrelated), entity_loss(maps, entities)
    assert all(part != 0 for part in parts)
    assert linking_loss(maps, pairs, unrelated, entities) == pytest.approx(sum(parts))


def test_the_mask_joins_each_words_own_peak():
    maps = torch.zeros(3, 1, 12)
    maps[0, 0, 0], maps[0, 0, 4], maps[1, 0, 8], maps[2, 0, 11] = 1, 0.29, 0.01, 5
    assert linguistic_mask(maps, [(0,), (1,)], 0.3)[0].nonzero().flatten().tolist() == [0, 1, 7, 8, 9]
