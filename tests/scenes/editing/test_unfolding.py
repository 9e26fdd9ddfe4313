import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from editors.pixels.filters import unit
from scenes.editing.carrying.skin import Skin
from scenes.editing.carrying.unfolding import Unfolding

UP = np.array([0.0, 0, 1])


def tube(fog=0.0):
    generator = np.random.default_rng(0)
    turns, heights = generator.uniform(0, 2 * np.pi, 9000), generator.uniform(0, 2, 9000)
    normals = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    return normals * generator.normal(1, fog, (9000, 1)) + heights[:, None] * UP, normals


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.floats(0.7, 2.2), st.integers(0, 1000))
def test_a_print_closes_round_a_tube_upright_and_hardly_stretched(repeat, seed):
    turn = Rotation.random(random_state=seed)
    skin = Skin(*map(turn.apply, tube()), np.ones(9000), 0.15)
    up = turn.apply(UP)
    chart = Unfolding(skin, len(skin.places) // 2, up, up).closed(repeat * np.eye(2))
    first, second, _ = skin.links()
    spans = skin.places[second] - skin.places[first]
    wanted = np.einsum("nac,nc->na", chart.slopes[first], spans)
    misses = chart.places[second] - chart.places[first] - wanted
    assert np.abs(misses).max() > 5
    assert np.abs(misses - repeat * np.round(misses / repeat)).max() < 0.6 * skin.spacing
    assert np.std(chart.places[:, 1] + skin.places @ up) < 0.05


def test_a_floor_takes_the_print_as_the_chosen_view_sees_it():
    points = np.random.default_rng(0).random((3000, 3)) * (1, 1, 0)
    skin = Skin(points, np.tile(UP, (3000, 1)), np.ones(3000), 0.06)
    places = Unfolding(skin, 0, UP, unit(np.array([0, 1.0, 1]))).closed(np.eye(2)).places
    assert np.ptp(places - skin.places[:, :2] * (1, -1), axis=0).max() < 0.01


def test_points_in_a_fog_are_brought_onto_one_surface():
    points, normals = tube(fog=0.05)
    skin, eye = Skin(points, normals, np.ones(9000), 0.15), np.array([5.0, 0, 1])
    turns, heights = np.meshgrid(np.linspace(-0.6, 0.6, 12), np.linspace(0.5, 1.5, 12))
    on = np.dstack([np.cos(turns), np.sin(turns), heights])
    near, far = (skin.met(on + step * unit(on - eye), eye) for step in (-0.08, 0.08))
    assert np.abs(near - far).max() < 0.04 and np.abs(near - on).max() < 0.05
