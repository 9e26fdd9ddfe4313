"""The package as users install it: built from a copy of the checkout, run in a new environment outside it."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

from scenes.media.io import open_clip
from tests.visctrl.stand_ins import BOX, FRAMES, circle, is_blue

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
SHIPPED = "configs", "editors", "multiview", "scenes", "visctrl"


def call(*words, **options):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, env=environment | options.pop("env", {}), **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """What git would hand out if everything were committed."""
    folder = tmp_path_factory.mktemp("clone")
    for name in call("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-verify", "--no-gpg-sign", "-m", "Everything"]):
        call("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(UV, "build", "--python", sys.executable, "--out-dir", folder, clone, cwd=folder)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    call(UV, "venv", "--python", sys.executable, folder, cwd=folder)
    return folder / "bin"


def test_the_wheel_holds_every_module_and_preset_and_nothing_else(clone, wheel):
    files = [path.relative_to(clone) for top in SHIPPED for path in (clone / top).rglob("*") if path.is_file()]
    expected = {path.as_posix().replace("configs/", "multiview/presets/") for path in files}
    assert {"multiview/presets/light.yaml", "visctrl/py.typed", "visctrl/page/static/index.html"} <= expected
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_base_install_runs_the_main_job(origin, clone, wheel, environment, drawn):
    # Users get the newest of everything, and so does this; but torch's gigabytes are the ones already in uv's cache.
    Path("torch.txt").write_text(
        "".join(f"{name}=={version(name).partition('+')[0]}\n" for name in ("torch", "torchvision"))
    )
    install = [UV, "pip", "install", "--python", environment / "python", "--constraint", "torch.txt"]
    call(*install, "--reinstall-package", "visctrl", wheel if origin == "wheel" else f"visctrl @ git+{clone.as_uri()}")
    installed = {
        line.split("==")[0] for line in call(UV, "pip", "freeze", "--python", environment / "python").stdout.split()
    }
    assert "torch" in installed and not installed & {"nerfstudio", "spacy", "gradio", "ray"}

    job = [
        "video",
        "clip.mp4",
        "--reference",
        "reference.png",
        "--box",
        *BOX,
        "--preset",
        "light",
        "--output",
        "out.mp4",
    ]
    done = call(environment / "visctrl", *job, env={"VISCTRL_CACHE": str(drawn / "cache")})
    assert done.stdout.splitlines()[-1].startswith("Wrote out.mp4") and done.stderr == ""
    assert is_blue(open_clip("out.mp4").frame(FRAMES - 1), circle(FRAMES - 1))

    words = [environment / "visctrl", "scene", "masks", "--reference", "reference.png", "--output", "scene"]
    refused = subprocess.run(words, capture_output=True, text=True)
    assert refused.returncode == 1 and 'pip install ".[scene]"' in refused.stderr


def test_the_scene_extra_resolves_without_the_lock_and_its_overrides(wheel, tmp_path):
    wanted = f"visctrl[scene] @ {wheel.as_uri()}"
    resolved = call(UV, "pip", "compile", "--no-config", "--python", sys.executable, "-", input=wanted, cwd=tmp_path)
    assert "nerfstudio==1.1.5" in resolved.stdout and "timm==0.6.7" in resolved.stdout
