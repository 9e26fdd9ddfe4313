import json
from pathlib import Path

import pytest

from editors.errors import VisCtrlError
from multiview.settings import Settings
from multiview.settings.yaml_files import read_yaml, with_paths_from

FIRST_RELEASE = Path(__file__).with_name("first_release")
"""`values.json` is what commit 6df852b read from the files beside it."""
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
MERGED_LAUGHS = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(30))


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "file.yaml").write_text(text, encoding, newline="")
        return tmp_path / "file.yaml"

    return save


def holds(now, then):
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then, strict=True))
    return now == then


def test_files_of_the_first_release_keep_their_values(monkeypatch):
    monkeypatch.chdir(FIRST_RELEASE)
    then = json.loads(Path("values.json").read_text())
    assert holds(Settings(preset="preset.yaml").model_dump(mode="json"), then["preset"])
    subjects = Settings(subjects="subjects.yaml").all_subjects()
    assert holds([each.model_dump(mode="json") for each in subjects], then["subjects"])


def test_padded_numbers_are_decimal_and_stay_text_where_they_may_name_a_file(saved, tmp_path):
    text = "- {at: 00010, point: [0130, 070], grow: 010, keyframe: [[0012, a.png], [12, 007]], corrections: [{at: 9}]}"
    [subject] = Settings(subjects=saved(text)).all_subjects()
    assert (subject.at, subject.point, subject.grow, subject.corrections[0].at) == ("00010", ((130, 70),), 10, 9)
    assert subject.keyframe == (("0012", tmp_path / "a.png"), (12, tmp_path / "007"))


@pytest.mark.parametrize("word", ["no", "on", "2024-01-01", "20240101_120000", "12:30", "="])
def test_text_stays_text(saved, word):
    settings = Settings(preset=saved(f"prompt: {word}\nat: {word}"))
    assert settings.prompt == settings.at == word


def test_times_may_be_minutes_and_seconds(saved):
    times = read_yaml(saved("{start: 1:30, end: 1:00:02.5}"))
    assert (float(times["start"]), float(times["end"])) == (90, 3602.5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_line_ends_and_tabs_change_nothing(saved, encoding, newline):
    lines = ["seed:\t3\t# three", "\t", "prompt: 'zèbre\t2'\t", "\t# a note", "point:\t[1,\t2]", ""]
    assert read_yaml(saved(newline.join(lines), encoding)) == {"seed": 3, "prompt": "zèbre\t2", "point": [1, 2]}


def test_keys_may_be_spelt_as_flags_at_any_depth(saved, tmp_path):
    settings = Settings(preset=saved("reference-mask: m.png\nkey-views: {longest-gap: 4}"))
    assert (settings.reference_mask, settings.key_views.longest_gap) == ((tmp_path / "m.png",), 4)
    [subject] = Settings(subjects=saved("- {start-from: a, edit-words: [b-c]}")).all_subjects()
    assert (subject.start_from, subject.edit_words) == (tmp_path / "a", ("b-c",))
    job = with_paths_from(tmp_path, {"subjects": [{"reference-mask": "m.png"}]})
    assert job == {"subjects": [{"reference_mask": tmp_path / "m.png"}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- box: [0, 0, 8, 8]\n  reference: a.jpg\n  box: [8, 8, 16, 16]", "line 3, the key 'box' is repeated"),
        ("- <<: {grow: 1}\n  point: [1, 2]\n  point: [3, 4]", "'point' is repeated from line 2"),
        ("- <<: {grow: 1}\n  <<: {grow: 2}", "'<<' is repeated"),
        ("- {reference-mask: a, reference_mask: b}", "'reference_mask' is repeated"),
        ("- point: [1, 2]\n\tgrow: 1", "line 2, a tab indents it"),
        ("- at:\xa01\n  grow: 2", "no-break spaces"),
        ("- {[1]: 2}", "must be a name"),
        ("- grow: !!int many", "not valid YAML"),
        ("- {grow: 1}\n---\n- {grow: 2}", "single document"),
        ("&self [*self]", "alias inside itself"),
        pytest.param("- " * 3000 + "x", "nested too deeply", id="deep"),
        pytest.param(LAUGHS, "more than 500,000 values", id="aliases"),
        pytest.param(MERGED_LAUGHS, "more than 500,000 values", id="merges"),
        pytest.param(f"- &long {'x' * 20000}\n" + "- *long\n" * 1000, "more than 500,000 values", id="long text"),
        pytest.param("#" * 4_000_001, "larger than 4 MB", id="large"),
        pytest.param("- {grow: 1}\n" * 65, "65 subjects. Give at most 64", id="subjects"),
    ],
)
def test_a_bad_file_is_explained(saved, text, message):
    with pytest.raises(VisCtrlError, match=message):
        Settings(subjects=saved(text)).all_subjects()


def test_another_encoding_is_named(saved):
    with pytest.raises(VisCtrlError, match="Save the file as UTF-8"):
        read_yaml(saved("prompt: zèbre", "cp1252"))


@pytest.mark.parametrize("nothing", ["", "''", "~"])
def test_an_empty_preset_is_an_error(saved, nothing):
    path = saved(f"preset: {nothing}\n")
    for values in ({"preset": path}, read_yaml(path)):
        with pytest.raises(VisCtrlError, match="empty"):
            Settings(**values)


@pytest.mark.parametrize(
    ("name", "item", "most"),
    [
        ("subjects", {"grow": 1}, 64),
        ("reference", "a.jpg", 32),
        ("reference_mask", "a.png", 32),
        ("point", (1, 2), 256),
        ("exclude", (1, 2), 256),
        ("corrections", {"at": 1}, 4096),
        ("keyframe", (0, "a.png"), 4096),
    ],
)
def test_lists_have_limits(name, item, most):
    assert len(getattr(Settings(**{name: [item] * most}), name)) == most
    with pytest.raises(VisCtrlError, match=f"at most {most}"):
        Settings(**{name: [item] * (most + 1)})
