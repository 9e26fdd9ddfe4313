import pickle

import pytest

from editors.errors import VisCtrlError
from multiview.settings import PRESETS, Settings


def test_given_values_win_over_the_preset_and_leave_the_rest_of_its_group():
    paper = Settings(preset="paper")
    changed = Settings(preset="paper", visctrl={"passes": 2})
    assert paper.every_view and changed.visctrl == paper.visctrl.model_copy(update={"passes": 2})


def test_words_without_a_reference_select_victoria():
    assert Settings(edit_prompt="a red car").editor == "victoria"
    assert Settings(seed=3).replace(edit_prompt="a red car").editor == "victoria"
    assert Settings(edit_prompt="a red car", reference="a.jpg").editor == "visctrl"


def test_another_preset_replaces_only_what_the_last_one_gave():
    light = Settings(preset="paper", seed=4, visctrl={"passes": 2}).replace(preset="light")
    assert (light.editor, light.every_view, light.seed, light.visctrl.passes) == ("patch", False, 4, 2)
    assert light.visctrl.guidance == Settings(preset="light").visctrl.guidance


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_survive_a_report_and_a_pickle(preset):
    settings = Settings(preset=preset, box=(1, 2, 3, 4), reference="a.jpg")
    assert Settings(**settings.model_dump(mode="json")).model_dump() == settings.model_dump()
    assert pickle.loads(pickle.dumps(settings)) == settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_preset_file_as_windows_saves_it_builds_on_another_and_finds_its_files(tmp_path, encoding):
    (tmp_path / "mine.yaml").write_text(
        "preset: light\r\nstrength: 0.5\r\nreference: zèbre.jpg\r\n", encoding, newline=""
    )
    settings = Settings(preset=str(tmp_path / "mine.yaml"))
    assert (settings.editor, settings.strength, settings.reference) == ("patch", 0.5, (tmp_path / "zèbre.jpg",))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("strenght: 1", "Did you mean 'strength'"),
        ("tracking: {sise: 256}", "'tracking.sise'. Did you mean 'size'"),
        ("strength: 2", "less than or equal to 1"),
        ("- light", "name: value"),
        ("seed: [", "not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("preset: lite", "Use one of"),
        ("3: 4", "no setting"),
    ],
)
def test_a_bad_preset_file_is_explained(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(VisCtrlError, match=message):
        Settings(preset=str(tmp_path / "mine.yaml"))


def test_listed_subjects_inherit_the_look_but_not_masks_of_other_references(tmp_path):
    (tmp_path / "two.yaml").write_text("- {point: [1, 2]}\n- {box: [0, 0, 5, 5], reference: b.jpg, strength: 1}\n")
    shared = Settings(subjects=tmp_path / "two.yaml", reference="a.jpg", reference_mask="m.png", strength=0.5)
    first, second = shared.all_subjects()
    assert (first.point, first.reference[0].name, len(first.reference_mask), first.strength) == (
        ((1, 2),),
        "a.jpg",
        1,
        0.5,
    )
    assert (second.reference, second.reference_mask, second.strength) == ((tmp_path / "b.jpg",), (), 1)
    with pytest.raises(VisCtrlError, match="Move --box"):
        shared.replace(box=(0, 0, 1, 1)).all_subjects()
