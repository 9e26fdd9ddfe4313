import shlex
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from multiview.settings import Settings, is_group
from visctrl.cli import parse, run
from visctrl.cli.commands import COMMANDS
from visctrl.cli.flags import as_flags, flag_name, typed_values


def settings_from(*words):
    return Settings(**typed_values(parse(["video", "in.mp4", "--output", "out.mp4", *words]).flags))


def test_only_typed_flags_override_the_preset():
    assert settings_from("--preset", "paper") == Settings(preset="paper")
    changed = settings_from("--preset", "paper", "--visctrl.steps", "7", "--no-every-view")
    assert not changed.every_view
    assert changed.visctrl == Settings(preset="paper").visctrl.model_copy(update={"steps": 7}) != Settings().visctrl


def test_a_flag_typed_with_the_schemas_default_still_overrides_a_preset(tmp_path):
    (tmp_path / "mine.yaml").write_text("seed: 5\npoint: [1, 2]\n")
    settings = settings_from("--preset", str(tmp_path / "mine.yaml"), "--seed", "0")
    assert (settings.seed, settings.point) == (0, ((1, 2),))


def test_repeated_flags_add_up():
    line = "--point 1 2 --point 3 4 --keyframe 0 a.png --keyframe 9 b.png --reference a b --reference c --at 7"
    settings = settings_from(*line.split())
    assert settings.point == ((1, 2), (3, 4))
    assert settings.keyframe == ((0, Path("a.png")), (9, Path("b.png")))
    assert settings.reference == (Path("a"), Path("b"), Path("c"))
    assert settings.at == 7


def test_an_edit_prompt_alone_selects_victoria():
    assert settings_from("--edit-prompt", "a red car").editor == "victoria"


def test_every_setting_is_in_the_help(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit):
        run(["video", "--help"])
    shown = capsys.readouterr().out
    for name, field in Settings.model_fields.items():
        paths = [(name, each) for each in field.annotation.model_fields] if is_group(field.annotation) else [(name,)]
        assert name == "corrections" or all(flag_name(*path) in shown for path in paths)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit) as stop:
        run([command, "--help"])
    assert stop.value.code == 0 and f"visctrl {command}" in capsys.readouterr().out


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion_knows_the_commands_and_settings(shell, capsys):
    with pytest.raises(SystemExit):
        run(["completion", shell])
    script = capsys.readouterr().out
    assert "video" in script and "reference-mask" in script


def test_version(capsys):
    assert run(["--version"]) == 0
    assert capsys.readouterr().out == f"visctrl {version('visctrl')}\n"


awkward = st.text("ab -'\":é$=\\", min_size=1, max_size=6)


@given(words=awkward, names=st.lists(awkward, min_size=1, max_size=2), invert=st.booleans(), strength=st.floats(0, 1))
def test_settings_survive_the_trip_through_a_shell_line(words, names, invert, strength):
    values = {"subject": words, "reference": list(map(Path, names)), "invert": invert, "strength": strength}
    values |= {"point": [[1, 2], [3, 4]], "box": [1, 2, 3, 4], "visctrl": {"steps": 7}}
    assert settings_from(*shlex.split(shlex.join(as_flags(values)))) == Settings(**values)


def test_padded_numbers_stay_as_typed_for_the_views_to_read():
    settings = settings_from("--at", "0010", "--keyframe", "007", "a.png", "--keyframe", "7", "b.png")
    assert (settings.at, [at for at, _ in settings.keyframe]) == ("0010", ["007", 7])
