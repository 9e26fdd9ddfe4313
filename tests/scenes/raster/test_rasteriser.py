import inspect
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest
import torch
from gsplat import rendering
from gsplat.cuda import _torch_impl as reference

from multiview.pictures.geometry import Box
from scenes.splats.render import lift, render, with_gsplat
from tests.scenes.raster import plain

SIZE = (75, 50)


@pytest.fixture
def twin(monkeypatch):
    """The CUDA branch of `render`, with the plain twin in place of gsplat's kernels."""
    signature = inspect.signature(rendering.rasterization)

    def checked(**arguments):
        signature.bind(**arguments)
        return plain.rasterization(**arguments)

    monkeypatch.setattr(rendering, "rasterization", checked)
    return lambda splats, camera, degree=3, antialiased=False, values=None: with_gsplat(
        [splats], camera, Box(0, 0, *camera.size), values, degree, antialiased
    )


def trainable(splats):
    return splats.map(lambda tensor: tensor.clone().requires_grad_())


def assert_near(actual, expected, tolerance=2e-3):
    assert expected.norm() > 0
    assert (actual - expected).norm() <= tolerance * expected.norm()


@pytest.mark.parametrize(
    ("degree", "antialiased", "scale"), [(0, False, 0.05), (1, True, 0.02), (2, False, 0.4), (3, False, 0.05)]
)
def test_values_and_gradients_match_the_oracles(twin, degree, antialiased, scale):
    splats, camera = plain.random_scene(600, SIZE, seed=degree, scale=scale)
    fast, slow = trainable(splats), trainable(splats)
    ours, theirs = render(fast, camera, degree=degree, antialiased=antialiased), twin(slow, camera, degree, antialiased)
    assert torch.equal(ours.radii, theirs.radii)
    assert_near(ours.picture, theirs.picture, 1e-4)

    pull = torch.randn(ours.picture.shape, generator=torch.Generator().manual_seed(0))
    ours.picture.backward(pull)
    theirs.picture.backward(pull)
    for name in vars(splats):
        if degree or name != "features_rest":
            assert_near(getattr(fast, name).grad, getattr(slow, name).grad)
    assert_near(ours.screen.grad, theirs.screen.grad)
    assert_near(ours.screen.absgrad[0], plain.absolute_gradients(theirs.screen))


def test_an_ellipse_stays_inside_the_tiles_that_gsplat_gives_it():
    splats, camera = plain.random_scene(40, (96, 96), scale=0.15)
    splats = replace(splats, opacities=torch.full((40, 1), 9.0))
    drawn = 0
    for index in range(len(splats)):
        one = splats[index : index + 1]
        result = render(one, camera)
        centre, depth = (torch.tensor(each)[None].float() for each in camera.project(one.means.numpy()))
        _, ids, _ = reference._isect_tiles(centre, result.radii[None], depth, 16, 6, 6)
        touched = result.alpha.reshape(6, 16, 6, 16).amax(dim=(1, 3)).flatten().nonzero()[:, 0]
        assert set(touched.tolist()) <= set((ids >> 32).tolist())
        drawn += len(touched) > 0
    assert drawn > 20


def test_lifting_is_the_transpose_of_rendering_values(twin):
    splats, camera = plain.random_scene(300, SIZE)
    values, picture = torch.rand(300, 4), torch.rand(SIZE[1], SIZE[0], 4)
    drawn = render(splats, camera, values=values).picture
    assert_near(drawn, twin(splats, camera, values=values).picture, 1e-4)
    assert_near((lift(splats, camera, picture) * values).sum(), (drawn[..., :4] * picture).sum(), 1e-5)


def test_a_window_and_separate_parts_draw_the_same_picture():
    splats, camera = plain.random_scene(500, SIZE)
    window = Box(13, 7, 60, 44)
    part = render([splats[:200], splats[200:]], camera, window=window).picture
    assert_near(part, render(splats, camera).picture[window.slices], 2e-3)


def test_results_do_not_depend_on_the_thread_count(request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    splats, camera = plain.random_scene(5000, SIZE)
    results = []
    for threads in (1, numba.config.NUMBA_NUM_THREADS):
        torch.set_num_threads(threads)
        copy = trainable(splats)
        picture = render(copy, camera).picture
        assert numba.get_num_threads() == threads
        picture.square().sum().backward()
        results.append((picture, copy.means.grad))
    assert all(map(torch.equal, *results, strict=True))


@pytest.mark.parametrize("name", ["means", "scales", "quats", "opacities", "features_dc"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_broken_gaussian_does_not_spoil_the_picture(name, value):
    splats, camera = plain.random_scene(100, SIZE)
    getattr(splats, name)[:10] = value
    assert render(splats, camera).picture.isfinite().all()


def test_an_empty_scene_is_transparent():
    splats, camera = plain.random_scene(0, SIZE)
    assert not render(splats, camera).picture.any()


TWO_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import numba, torch
from scenes.splats.render import lift
from tests.scenes.raster import plain

splats, camera = plain.random_scene(5000, (128, 128))
with ThreadPoolExecutor(2) as pool:
    results = list(pool.map(lambda _: lift(splats, camera, torch.ones(128, 128, 4)), range(20)))
assert numba.threading_layer() == "workqueue"
assert all(torch.equal(each, results[0]) for each in results)
"""


def test_two_threads_may_draw_where_numba_has_only_its_own_thread_pool():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    subprocess.run([sys.executable, "-c", TWO_THREADS], cwd=Path(__file__).parents[3], env=environment, check=True)


ONE_THREAD = """
import numba, torch
from scenes.splats.render import render
from tests.scenes.raster import plain

render(*plain.random_scene(10, (16, 16)))
assert torch.get_num_threads() == numba.get_num_threads() == 1
"""


def test_drawing_keeps_to_the_threads_that_the_process_was_given():
    environment = os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "4"}
    subprocess.run([sys.executable, "-c", ONE_THREAD], cwd=Path(__file__).parents[3], env=environment, check=True)
