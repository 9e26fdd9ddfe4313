"""The README and the docs: their examples do what they say, their links lead somewhere, and settings.md is current."""

import ast
import json
import re
import runpy
import shlex
import subprocess
import tomllib
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import tyro
from PIL import Image
from ruamel.yaml import YAML

from multiview.pictures.layers import to_frame
from tests.miniature.drawing import Shape, draw
from tests.visctrl import promises, understudy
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
    """A working folder that holds the page's YAML files, and stand-ins for the files that they name.

    Gives the list of the jobs that have run and kept their promises.
    """
    monkeypatch.chdir(tmp_path)
    for _, block in blocks(page, "yaml"):
        YAML(typ="safe").load(block)
        if named := re.match(r"# (\w[\w/-]*\.yaml)", block):
            path = Path(named[1])
            path.parent.mkdir(exist_ok=True)
            path.write_text(block)
            understudy.provide_files_named_in(block, path.parent)
            for folder in re.findall(r"\b(?:scene|video|mask): ([\w/-]+)[,}\s]", block):
                understudy.provide(path.parent / folder)
    return understudy.install(monkeypatch, lambda: request.getfixturevalue("small_scene"))


def outputs_named_in(text):
    """Each option that names an output, with its path, in a command or a batch file."""
    found = re.findall(r"\b(output|report|save.\w+):? ([^\s,}]+)", text)
    return {(option.replace("-", "_"), Path(path).resolve()) for option, path in found}


@pytest.mark.parametrize(("page", "words"), list(commands("visctrl")))
def test_commands_do_what_they_say(reader, words, monkeypatch, capsys):
    opened, fetched = [], []

    def interrupt(address):
        opened.append(address)
        raise KeyboardInterrupt

    if "--help" in words or words[0] == "completion":
        with pytest.raises(SystemExit, match=r"^0?$"):
            parse(words).run()
        printed = capsys.readouterr().out
        assert "visctrl" in printed and ("usage" if "--help" in words else "--reference") in printed
        return
    command, text = parse(words), " ".join(words)
    understudy.provide_files_named_in(text)
    if words[0] == "batch":
        command.cluster, text = None, Path(words[1]).read_text()
    monkeypatch.setattr("visctrl.cli.doctor._fetch_missing", lambda models: fetched.extend(models) or [])
    monkeypatch.setattr("webbrowser.open", interrupt)
    command.run()
    printed = "".join(capsys.readouterr())
    if words[0] == "ui":
        assert len(opened) == 1 and opened[0].startswith("http://127.0.0.1:") and opened[0].split("?")[0] in printed
    elif words[0] == "doctor":
        assert all(word in printed for word in ("Device", "Precision", "scene", "sam2.1", "stable-diffusion"))
        assert bool(fetched) == ("--download" in words)
    elif words[0] == "evaluate":
        (job,) = reader
        shown = [float(number) for number in re.findall(r"\d+\.\d+", printed)]
        assert all(pytest.approx(score, abs=0.006) in shown for score in job["scores"]["metrics"].values())
        assert all(json.loads(path.read_text()) == job["scores"] for _, path in outputs_named_in(text))
    else:
        named = outputs_named_in(text)
        checked = {(option, Path(job[option]).resolve()) for job in reader for option, _ in named if job.get(option)}
        assert named and checked == named
        assert words[0] == "batch" or f"Wrote {reader[0]['output']}" in printed or "--preview" in words


def restyles_a_photo(restyle):
    from diffusers import StableDiffusionImg2ImgPipeline

    photo, reference = (Image.fromarray(to_frame(draw([Shape(colour=colour)]))) for colour in ("red", "blue"))
    reference.save("reference.png")

    class OnTheMiniature(StableDiffusionImg2ImgPipeline):
        def __call__(self, prompt, **options):
            return super().__call__("", **options | {"num_inference_steps": 14, "guidance_scale": 2})

    pipeline = OnTheMiniature.from_pretrained(understudy.MODEL, dtype=torch.float32)
    torch.manual_seed(0)
    result = np.asarray(restyle(pipeline, photo), float)
    assert promises.share_of("blue", result) > promises.share_of("red", result)


def is_a_method_that_edits(specification):
    from nerfstudio.configs.method_configs import all_methods

    config = specification.config
    assert config.method_name not in all_methods
    assert config.pipeline.datamanager._target is all_methods["visctrl"].pipeline.datamanager._target
    assert tyro.cli(type(config), default=config, args=[]).method_name == config.method_name


def is_an_editor_that_follows_the_reference(spec):
    """test_installed_editor.py installs it and runs it through the command line."""
    red, blue, mask = np.tile([1.0, 0, 0], (8, 8, 1)), np.tile([0, 0, 1.0], (8, 8, 1)), np.ones((8, 8), bool)
    look = SimpleNamespace(references=[SimpleNamespace(picture=blue, mask=mask)])
    edit = spec.build(SimpleNamespace(look=look, settings=spec.settings()))
    assert np.allclose(edit(SimpleNamespace(source=red, mask=mask)), blue)


DEFINITIONS = {
    "spec": is_an_editor_that_follows_the_reference,
    "restyle": restyles_a_photo,
    "specification": is_a_method_that_edits,
}
"""How to try what a snippet only defines, by its name."""


@pytest.mark.parametrize(
    ("page", "code"), [pytest.param(page, code, id=place) for page in PAGES for place, code in blocks(page, "python")]
)
def test_snippets_do_what_they_say(reader, code, capsys):
    understudy.provide_files_named_in(code)
    Path("snippet.py").write_text(code.replace(understudy.HUB_MODEL, understudy.MODEL.as_posix()))
    names = runpy.run_path("snippet.py")
    assert "print(" not in code or capsys.readouterr().out.strip()
    defined = DEFINITIONS.keys() & names.keys()
    for name in defined:
        DEFINITIONS[name](names[name])
    asserts = any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(code)))
    assert reader or defined or asserts, "nothing checks this example: let it run a job, or end it with an assert"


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
