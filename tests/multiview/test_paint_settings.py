"""Colours, corners and kept parts, as people write them, and the contradictions among them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editors.errors import VisCtrlError
from multiview.settings import Settings
from multiview.settings.agreement import check_agreement
from visctrl.batch.jobs_file import read_jobs
from visctrl.cli import parse
from visctrl.cli.flags import as_flags, typed_values

SQUARE = 0, 0, 9, 0, 9, 9, 0, 9
LIGHT = {"preset": "light", "reference": "a.jpg"}


def from_flags(*words):
    return Settings(**typed_values(parse(["image", "in.png", "--output", "out.png", *words]).flags))


def from_yaml(folder, text):
    (folder / "mine.yaml").write_text(text)
    return Settings(preset=str(folder / "mine.yaml"))


@pytest.mark.parametrize(
    "colour",
    ["navy", " Navy ", "#000080", "000080", "rgb(0, 0, 128)", (0, 0, 128), [0, 0, 0.502], np.uint8([0, 0, 128])],
)
def test_a_colour_in_any_form_and_either_spelling(colour):
    assert Settings(colour=colour).colour == Settings(colour="red").replace(color=colour).colour == "#000080"
    assert Settings(subjects=[{"color": colour}]).all_subjects()[0].colour == "#000080"


@pytest.mark.parametrize("digits", ["800000", "008000", "12E456", "000000", "005AC8"])
def test_hex_digits_are_no_number_in_yaml(tmp_path, digits):
    assert from_yaml(tmp_path, f"color: {digits}").colour == from_flags("--color", digits).colour == f"#{digits}"


@pytest.mark.parametrize(
    "text", ["colour: #005AC8\nseed: 1", "seed: 1\ncolor: #005AC8", "subjects:\n- {colour: #005AC8}\n"]
)
def test_an_unquoted_colour_is_named_as_a_comment(tmp_path, text):
    with pytest.raises(VisCtrlError, match=r"is a comment\. Put it in quotes: colour: '#005AC8'"):
        from_yaml(tmp_path, text)


def test_a_colour_that_the_shell_dropped_is_explained():
    with pytest.raises(VisCtrlError, match="in quotes"):
        from_flags("--colour")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"colour": "navi"}, "nearest name is navy"),
        ({"colour": ""}, "CSS name"),
        ({"colour": "#005AC880"}, "no alpha"),
        ({"colour": (0, 0, 300)}, "0 to 255"),
        ({"colour": (1, 2)}, "three numbers"),
        ({"colour": "red", "color": "blue"}, "same setting"),
        ({"corners": (0, 0, 0, 9, 9, 9, 9, 0)}, "anticlockwise"),
        ({"corners": (0, 0, 9, 0, 0, 9, 9, 9)}, "crosses itself"),
        ({"corners": (0, 0, 9, 0, 2, 2, 0, 9)}, "dented"),
        ({"corners": (0,) * 8}, "flat"),
        ({"corners": SQUARE[:6]}, "four corners"),
        ({"colour": "red", "reference": "a.jpg"}, "--colour and --reference"),
        ({"colour": "red", "edit_prompt": "a cat"}, "--colour and --edit-prompt"),
        ({"colour": "red", "transfer": "parts"}, "not for --colour"),
        ({"colour": "red", "angle": 5}, "--angle is for a reference"),
        ({"reference": "a.jpg", "transfer": "colour"}, "--preset light"),
        ({"reference": "a.jpg", "corners": SQUARE}, "no use for --corners"),
        ({"edit_prompt": "a cat", "transfer": "tile"}, "there is none"),
        (LIGHT | {"transfer": "wrap", "angle": 5}, "--angle is for a tile"),
        (LIGHT | {"transfer": "tile", "keyframe": [(0, "b.png")]}, "drop --keyframe"),
        (LIGHT | {"reference_point": [(1, 1), (2, 2)]}, "one --reference-point for each"),
        ({"colour": "red", "reference_box": (0, 0, 9, 9)}, "one --reference-box for each"),
        (LIGHT | {"reference_point": (1, 1), "reference_mask": "m.png"}, "Drop one"),
        (LIGHT | {"subjects": [{"point": (1, 1)}], "keep": (2, 2)}, "Move them into --subjects"),
    ],
)
def test_a_mistake_or_a_contradiction_names_its_fix(values, message):
    with pytest.raises(VisCtrlError, match=message):
        settings = Settings(**values)
        check_agreement(settings.all_subjects()[0], settings)


@given(st.floats(0, 6.3), st.floats(1, 4000), st.floats(1, 4000), st.integers(-5000, 5000))
def test_any_clockwise_rectangle_is_a_plane_and_means_a_tile(turn, width, height, offset):
    points = np.array([0, width, width + 1j * height, 1j * height]) * np.exp(1j * turn) + offset
    corners = [[point.real, point.imag] for point in points]
    assert Settings(**LIGHT, corners=corners).all_subjects()[0].transfer == "tile"
    with pytest.raises(VisCtrlError, match="anticlockwise"):
        Settings(corners=corners[::-1])


def test_flags_and_yaml_say_the_same(tmp_path):
    text = "keep: [1, 2]\nkeep-mask: k.png\nreference_point: [3, 4]\nreference_box: [0, 0, 5, 5]\nangle: -30\n"
    settings = from_yaml(tmp_path, text + "exposure: -0.5\ncorners: [[-5, 0], [9, -1], [9, 9], [0, 9]]")
    assert (settings.keep, settings.keep_mask) == (((1, 2),), tmp_path / "k.png")
    assert settings.all_subjects()[0].transfer == "tile"
    values = settings.model_dump(exclude_defaults=True)
    assert from_flags(*as_flags(values | {"preset": "visctrl"})).all_subjects() == settings.all_subjects()


def test_a_listed_subjects_own_look_replaces_the_shared_one():
    listed = [{"colour": "red"}, {"reference": "b.jpg"}, {"reference_box": (0, 0, 9, 9), "transfer": "parts"}]
    settings = Settings(**LIGHT, reference_point=(1, 1), angle=30, subjects=listed)
    for subject in settings.all_subjects():
        check_agreement(subject, settings)
        assert not subject.reference_point
    looks = [(each.colour, *map(str, each.reference), each.transfer) for each in settings.all_subjects()]
    assert looks == [("#FF0000", "auto"), (None, "b.jpg", "tile"), (None, "a.jpg", "parts")]
    assert [each.colour for each in Settings(colour="navy", subjects=listed[:2]).all_subjects()] == ["#FF0000", None]


def test_a_batch_jobs_colour_replaces_the_default_reference(tmp_path):
    (tmp_path / "jobs.yaml").write_text(
        "defaults: {reference: a.jpg}\njobs: [{image: a.png, output: b.png, color: red}]"
    )
    (plan,) = read_jobs(tmp_path / "jobs.yaml").values()
    assert (plan.settings.colour, plan.settings.reference) == ("#FF0000", ())
