import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_msssim import ssim as plain_ssim
from scipy.spatial.transform import Rotation

from scenes.editing.refit import subdivided
from scenes.raster.similarity import ssim
from scenes.splats.camera import Similarity, pose_from
from scenes.splats.paths import fly_through, focus_of, tour
from scenes.splats.render import render
from tests.scenes.raster.plain import random_scene
from tests.scenes.synthetic import CENTRE, SUBJECT
from visctrl.examples.scene import ring

seeds = st.integers(0, 10_000)


def similarity(seed):
    generator = np.random.default_rng(seed)
    return Similarity(Rotation.random(None, generator).as_matrix(), generator.normal(size=3), generator.uniform(0.3, 9))


@given(seeds)
def test_similarities_chain_and_invert(seed):
    first, second, points = similarity(seed), similarity(seed + 1), np.eye(3)
    assert np.allclose(first.then(second)(points), second(first(points)))
    assert np.allclose(first.inverse(first(points)), points)


@given(seeds)
def test_a_scene_looks_the_same_when_moved_with_its_camera(seed):
    (splats, camera), change = random_scene(60, (32, 24), seed), similarity(seed)
    moved = render(splats.moved(change), camera.moved(change)).over(0)
    assert (moved - render(splats, camera).over(0)).abs().mean() < 1e-4


@given(seeds)
def test_cameras_project_and_unproject(seed):
    camera = random_scene(1, (32, 24))[1].moved(similarity(seed))
    pixels, depths = np.array([[3.5, 20.0], [30, 1]]), np.array([1.0, 7])
    again = camera.project(camera.unproject(pixels, depths))
    assert np.allclose(again[0], pixels)
    assert np.allclose(again[1], depths)
    assert np.allclose(pose_from(camera.to_world)[0], camera.axes)


@given(seeds)
def test_a_tour_of_shuffled_cameras_takes_small_steps(seed):
    order = np.random.default_rng(seed).permutation(20)
    cameras = ring(20, (8, 8), CENTRE, turn=200)
    assert order[tour([cameras[index] for index in order])].tolist() in ([*range(20)], [*range(20)][::-1])
    assert tour(cameras) == [*range(20)]


def test_a_fly_through_moves_evenly_between_the_cameras():
    cameras = ring(9, (8, 8), CENTRE, turn=180)
    flight = fly_through(cameras, 60)
    steps = np.linalg.norm(np.diff([each.position for each in flight], axis=0), axis=1)
    assert steps.max() < 1.3 * np.median(steps)
    assert np.allclose(focus_of(flight), CENTRE, atol=0.05)


def test_subdividing_keeps_the_look_and_the_budget():
    camera = ring(1, (96, 72), CENTRE)[0]
    finer = subdivided(SUBJECT, torch.ones(len(SUBJECT)), 0.01, 3000)
    assert len(finer) == len(SUBJECT) + 3000
    assert (render(finer, camera).over(0) - render(SUBJECT, camera).over(0)).abs().mean() < 0.003


def test_ssim_and_its_gradient_match_the_library():
    generator = torch.Generator().manual_seed(0)
    target = torch.rand(30, 41, 3, generator=generator)
    fast = (target + 0.3 * torch.randn(target.shape, generator=generator)).requires_grad_()
    slow = fast.detach().clone().requires_grad_()
    ours, theirs = ssim(target, fast), plain_ssim(target.permute(2, 0, 1)[None], slow.permute(2, 0, 1)[None], 1.0)
    (3 * ours + 3 * theirs).backward()
    assert ours.item() == pytest.approx(theirs.item(), abs=1e-5)
    assert (fast.grad - slow.grad).norm() < 1e-4 * slow.grad.norm()
