"""The README and the docs: their commands and snippets run, their links lead somewhere, and settings.md is current."""

import re
import runpy
import shlex
import subprocess
import tomllib
from pathlib import Path
from textwrap import dedent

import pytest
import tyro
import yaml

from tests.visctrl import understudy
from tests.visctrl.evaluation.offline import no_downloads  # noqa: F401
from visctrl.cli import parse

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELLS = "sh", "bash", "shell", "console", ""


def blocks(page, *languages):
    """Each fenced block in these languages, after its place."""
    text = page.read_text(encoding="utf-8")
    for found in re.finditer(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
        if found[1] in languages:
            yield f"{page.name}:{text.count(chr(10), 0, found.start()) + 1}", dedent(found[2])


def commands(program):
    """The words of each shell line that runs this program, without what comes around it."""
    for page in PAGES:
        for place, block in blocks(page, *SHELLS):
            for number, line in enumerate(block.replace("\\\n", " ").splitlines(), 1):
                bare = re.sub(r"^(\$ |\w+=\S* )*(\.venv/bin/)?| [>|] .*", "", line)
                if bare.startswith(f"{program} "):
                    yield pytest.param(page, shlex.split(bare, comments=True)[1:], id=f"{place}+{number}")


@pytest.fixture
def reader(page, tmp_path, monkeypatch, request):
    """A working folder that holds the page's YAML files, and stand-ins for the files that they name."""
    monkeypatch.chdir(tmp_path)
    for _, block in blocks(page, "yaml"):
        yaml.safe_load(block)
        if named := re.match(r"# (\w[\w/-]*\.yaml)", block):
            path = Path(named[1])
            path.parent.mkdir(exist_ok=True)
            path.write_text(block)
            understudy.provide_files_named_in(re.sub(r"(output|save.\w+): \S+", "", block), path.parent)
            for folder in re.findall(r"\b(?:scene|video|mask): ([\w/-]+)[,}\s]", block):
                understudy.provide(path.parent / folder)
    understudy.install(monkeypatch, lambda: request.getfixturevalue("small_scene"))


@pytest.mark.parametrize(("page", "words"), list(commands("visctrl")))
def test_commands_run(reader, words, monkeypatch, capsys):
    def interrupt(address):
        raise KeyboardInterrupt

    if "--help" in words or words[0] == "completion":
        with pytest.raises(SystemExit, match=r"^0?$"):
            parse(words).run()
        return
    command = parse(words)
    if words[0] == "batch":
        command.cluster = None
    understudy.provide_files_named_in(" ".join(words))
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    monkeypatch.setattr("visctrl.cli.doctor._fetch", lambda model, run: None)
    monkeypatch.setattr("webbrowser.open", interrupt)
    command.run()
    assert "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("page", "code"), [pytest.param(page, code, id=place) for page in PAGES for place, code in blocks(page, "python")]
)
def test_snippets_run(reader, code):
    understudy.provide_files_named_in(code)
    Path("snippet.py").write_text(code.replace(understudy.HUB_MODEL, understudy.MODEL.as_posix()))
    assert runpy.run_path("snippet.py")


@pytest.mark.parametrize(("page", "words"), list(commands("ns-train")))
def test_ns_train_takes_the_options(page, words):
    """The plugin's own tests run the trainer."""
    from nerfstudio.configs.method_configs import AnnotatedBaseConfigUnion

    assert tyro.cli(AnnotatedBaseConfigUnion, args=words).method_name == words[0]


@pytest.mark.parametrize(("page", "words"), list(commands("make")))
def test_make_targets_exist(page, words):
    subprocess.run(["make", "--dry-run", *words], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_extras_modules_and_links_exist(page):
    text = page.read_text(encoding="utf-8")
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    for listed in re.findall(r"pip install [^\n`]*\[([\w, ]+)\]", text):
        assert set(re.split(", ?", listed)) <= set(extras)
    for module in re.findall(r"python -m ((?:benchmarks|tests|visctrl)\.[\w.]+)", text):
        assert (ROOT / f"{module.replace('.', '/')}.py").is_file()
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_settings_page_is_current():
    written = runpy.run_path(str(ROOT / "docs" / "settings_page.py"))["page"]()
    assert (ROOT / "docs" / "settings.md").read_text(encoding="utf-8") == written, "run: make docs"
