"""Views of a splat file with no cameras, in scenes whose object, walls and floaters are known."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from editors.errors import VisCtrlError
from scenes.capture.alone.aim import Aim
from scenes.capture.alone.views import find_views
from scenes.raster.harmonics import basis_at
from scenes.splats.camera import Similarity
from scenes.splats.files import read_splats
from scenes.splats.gaussians import Splats
from scenes.splats.paths import fly_through, up_of
from scenes.splats.render import render
from visctrl.examples.scene import balls, floor

GREY, Z = (0.5, 0.5, 0.5), np.eye(3)[2]
SNOWMAN = balls([((0, 0, 0.4), 0.4, GREY), ((0, 0, 0.95), 0.25, GREY)], 0.03)
MIDDLE = np.array([0, 0, 0.6])
Y_DOWN = Rotation.from_euler("x", 90, degrees=True)


def box(low, high, spacing):
    """Six sheets of round Gaussians."""
    axes = [torch.linspace(a, b, round((b - a) / spacing) + 1) for a, b in zip(low, high, strict=True)]
    grid = torch.cartesian_prod(*axes)
    means = grid[((grid == grid.amin(dim=0)) | (grid == grid.amax(dim=0))).any(dim=1)]
    return Splats.round(means, torch.full((len(means),), 0.6 * spacing), torch.full((len(means), 3), 0.5), 0.95)


def views_of(*parts, named_up=Z, **aim):
    return find_views(Splats.joined(parts), named_up, Aim(**aim), 64)


def assert_shown_whole(cameras, subject, *rest):
    scene = Splats.joined([subject, *rest])
    values = (torch.arange(len(scene)) < len(subject)).float()[:, None].expand(-1, 4)
    for camera in cameras:
        alone = render(subject, camera).alpha[..., 0] > 0.5
        assert alone.float().mean() > 0.03
        assert not alone[[0, -1]].any() and not alone[:, [0, -1]].any()
        assert render(scene, camera, values=values).picture[..., 0][alone].mean() > 0.75


@settings(max_examples=4)
@given(st.integers(0, 10_000))
def test_an_object_on_a_floor_is_found_upright_at_any_place_size_and_pitch(seed):
    generator = np.random.default_rng(seed)
    turn = Rotation.from_euler("x", generator.uniform(-35, 35), degrees=True) * Y_DOWN
    change = Similarity(turn.as_matrix(), 10 * generator.normal(size=3), 10 ** generator.uniform(-1, 2))
    subject, ground = SNOWMAN.moved(change), floor(0.04).moved(change)
    cameras, _, aim = views_of(subject, ground, named_up=None)
    assert np.linalg.norm(change.inverse(np.array(aim.look_at)) - MIDDLE) < 0.1
    assert up_of(cameras) @ turn.apply(Z) > 0.999
    assert min(change.inverse(camera.position)[2] for camera in cameras) > 0.3
    assert_shown_whole(cameras[::3], subject, ground)


def test_views_and_film_stay_inside_a_tight_room_and_out_of_a_floater():
    room, floater = box((-1.9, -1.9, 0), (1.9, 0.9, 2.2), 0.08), balls([((1.1, 0, 1), 0.25, GREY)], 0.15)
    cameras, turn, aim = views_of(SNOWMAN, room, floater, named_up=None)
    assert aim.up == pytest.approx(Z, abs=0.02)
    assert len(cameras) >= 16 and len(turn) >= 8
    places = np.array([camera.position for camera in (*cameras, *fly_through(turn, 20))])
    assert (places > (-1.9, -1.9, 0)).all() and (places < (1.9, 0.9, 2.2)).all()
    assert_shown_whole(cameras, SNOWMAN, room, floater)


def test_an_object_on_a_wall_is_seen_upright_from_the_front():
    facing = Rotation.from_euler("xz", [90, 70], degrees=True)
    head, wall = (each.moved(Similarity(facing.as_matrix())) for each in (SNOWMAN, floor(0.04)))
    cameras, _, aim = views_of(head, wall, named_up=None)
    assert aim.up == pytest.approx(Z, abs=0.02)
    assert -cameras[0].axes[2] @ facing.apply(Z) > 0.9
    assert min(camera.position @ facing.apply(Z) for camera in cameras) > 0.2


def test_a_floor_is_found_under_an_object_that_has_most_of_the_gaussians():
    dense = balls([((0, 0, 0.4), 0.4, GREY), ((0, 0, 0.95), 0.25, GREY)], 0.012)
    cameras = views_of(dense, ground := floor(0.06)).cameras
    assert min(camera.position[2] for camera in cameras) > 0.2
    assert_shown_whole(cameras[::4], dense, ground)


def test_a_cut_out_with_flat_sides_and_a_handle_is_one_object_seen_all_round():
    case = Splats.joined([box((-1, -0.6, 0), (1, 0.6, 1), 0.04), balls([((0, 0, 1.15), 0.15, GREY)], 0.02)])
    case.means[:3] = torch.nan
    cameras = views_of(case).cameras
    assert len(cameras) == 32 and min(camera.position[2] for camera in cameras) < 0
    assert_shown_whole(cameras[::3], case)


def test_the_harmonics_tell_which_sides_were_photographed():
    generator = np.random.default_rng(0)
    photos = Rotation.from_euler("yz", generator.uniform((10, -50), (45, 50), (30, 2)), degrees=True).apply([1, 0, 0])
    trained = np.einsum("npc,pk->nkc", generator.normal(0, 0.01, (len(SNOWMAN), 30, 3)), basis_at(photos))
    cameras = views_of(replace(SNOWMAN, features_rest=torch.tensor(trained).float()), floor(0.04).with_degree(3))[0]
    assert cameras[0].axes[2, 0] > 0.85
    assert min(camera.axes[2, 0] for camera in cameras) > -0.4


def test_an_aim_chooses_another_object_and_what_is_found_gives_the_same_views():
    ball, ground = balls([((1.5, 0.5, 0.25), 0.25, GREY)], 0.03), floor(0.04)
    cameras, _, aim = views_of(SNOWMAN, ball, ground, look_at=(1.5, 0.5, 0.25), distance=0.7)
    assert all(np.linalg.norm(camera.position - aim.look_at) == pytest.approx(0.7) for camera in cameras)
    assert_shown_whole(cameras[::4], ball, SNOWMAN, ground)
    first = views_of(SNOWMAN, ball, ground)
    again = views_of(SNOWMAN, ball, ground, **vars(first.aim))
    assert np.allclose(*([(*each.position, *each.focal) for each in found.cameras] for found in (first, again)))
    with pytest.raises(VisCtrlError, match=r"--look-at 50 0 9 .* show nothing"):
        views_of(SNOWMAN, ground, look_at=(50, 0, 9))


@pytest.mark.parametrize("count", [1, 2, 60])
def test_a_few_gaussians_still_get_views(count):
    assert len(views_of(SNOWMAN[:: len(SNOWMAN) // count][:count]).cameras) == 32


@pytest.mark.parametrize("name", ["plush-dog.ply", "biker.spz", "playbot"])
def test_the_real_samples_are_whole_in_every_view(data, name):
    file = read_splats(data / "splats" / name)
    splats = file.splats().with_degree(0)
    cameras, _, aim = find_views(splats, file.named_up, Aim(), 64)
    assert aim.up == pytest.approx(file.up, abs=0.02)
    # The robot hovers over a patch of ground.
    subject = splats[splats.means[:, 1] < -0.15] if name == "playbot" else splats
    assert_shown_whole(cameras[::3], subject, splats[splats.means[:, 1] > -0.15] if name == "playbot" else splats[:0])
