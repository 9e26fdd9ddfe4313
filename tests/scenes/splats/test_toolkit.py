"""Machines with a GPU and without gsplat's tools, simulated by what is on the PATH. Nothing is compiled."""

import os
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec

import pytest
import torch

from scenes.capture.lens import Lens
from scenes.capture.shots import Shot
from scenes.editing.examples import affordable_downscale
from scenes.editing.reconstruct import default_downscale
from scenes.plugin.datamanager import method_config
from scenes.plugin.schedule import CPU_STEPS, FULL_STEPS
from scenes.splats import toolkit
from scenes.splats.render import render
from tests.scenes.raster.plain import random_scene
from tests.scenes.synthetic import CAMERAS

CUDA, CPU = torch.device("cuda"), torch.device("cpu")
EVERYTHING = "path/nvcc", "path/ninja", "path/c++"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts programs on a machine that has none: on its `path`, in its `venv`, or in its `toolkit`."""
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "toolkit"))
    for name in ("CXX", "MAX_JOBS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(toolkit.sysconfig, "get_path", lambda _: str(tmp_path / "venv"))

    def put(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch(0o755)

    toolkit._tried.cache_clear()
    yield put
    toolkit._tried.cache_clear()


def test_what_is_missing_is_named(install):
    assert "without nvcc and ninja and c++" in toolkit.why_no_gsplat()
    install("path/c++", "venv/ninja")
    assert "without nvcc. Install the CUDA toolkit." in toolkit.why_no_gsplat()
    install("toolkit/bin/nvcc")
    assert toolkit.why_no_gsplat() is None


def test_a_compiled_gsplat_needs_no_tools(install, tmp_path, monkeypatch):
    install(f"gsplat/csrc{EXTENSION_SUFFIXES[0]}")
    spec = ModuleSpec("gsplat", None)
    spec.submodule_search_locations = [str(tmp_path / "gsplat")]
    monkeypatch.setattr(toolkit, "find_spec", lambda _: spec)
    assert toolkit.why_no_gsplat() is None


def test_without_a_toolkit_gaussians_stay_on_the_cpu_and_the_user_hears_why(install, monkeypatch):
    said = []
    toolkit.announce_fallback(CPU, said.append)
    toolkit.announce_fallback(CUDA, said.append)
    assert toolkit.raster_device(CUDA) == CPU
    assert len(said) == 1
    assert "nvcc" in said[0]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (method_config().machine.device_type, method_config().max_num_iterations) == ("cpu", 1.2 * CPU_STEPS)
    install(*EVERYTHING)
    assert (method_config().machine.device_type, method_config().max_num_iterations) == ("cuda", 1.2 * FULL_STEPS)


@pytest.mark.parametrize("jobs", [None, "7"])
def test_the_build_finds_its_tools_and_is_tried_once(install, tmp_path, monkeypatch, jobs):
    install("path/c++", "venv/ninja", "toolkit/bin/nvcc")
    if jobs:
        monkeypatch.setenv("MAX_JOBS", jobs)
    before, builds = dict(os.environ), []
    monkeypatch.setattr(toolkit, "_run_a_kernel", lambda _: builds.append(dict(os.environ)))
    assert toolkit.raster_device(CUDA) == toolkit.raster_device(CUDA) == CUDA
    [build] = builds
    assert {str(tmp_path / "venv"), str(tmp_path / "toolkit/bin")} <= set(build["PATH"].split(os.pathsep))
    assert build["MAX_JOBS"] == jobs if jobs else 1 <= int(build["MAX_JOBS"]) <= os.cpu_count()
    assert dict(os.environ) == before


def test_a_failed_build_is_named_and_does_not_stop_the_job(install, monkeypatch):
    def fail(_):
        raise RuntimeError("Error building extension\n[1/9] nvcc a.cu\nnvcc fatal : Unsupported gpu architecture")

    install(*EVERYTHING)
    monkeypatch.setattr(toolkit, "_run_a_kernel", fail)
    assert toolkit.raster_device(CUDA) == CPU
    assert "Unsupported gpu architecture" in toolkit.gsplat_fault(CUDA)


def test_the_probe_imports_nothing_of_the_scene_extra():
    code = "import sys, scenes.splats.toolkit as t; t.why_no_gsplat(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "gsplat", "nerfstudio", "numba", "plyfile"} & set(loaded)


@pytest.mark.parametrize(
    ("size", "trained"), [((6000, 4000), (1600, 1067)), ((1080, 1920), (900, 1600)), ((96, 72),) * 2]
)
def test_cuda_trains_on_a_longer_side_of_1600(size, trained):
    camera = CAMERAS[0].resized(size)
    shot = Shot(None, "", Lens.pinhole(camera), camera)
    for factor in (default_downscale([shot], CUDA), affordable_downscale(shot, None, CUDA)):
        assert camera.shrunk(factor).size == trained


@pytest.mark.cuda
@pytest.mark.parametrize("with_gsplat", [True, False])
def test_gaussians_on_a_gpu_draw_and_learn_as_on_the_cpu(with_gsplat, monkeypatch):
    if not with_gsplat:
        monkeypatch.setattr("scenes.splats.render.uses_gsplat", lambda _: False)
    elif lacking := toolkit.why_no_gsplat():
        pytest.skip(lacking)
    else:
        assert toolkit.gsplat_fault(CUDA) is None
    (splats, camera), results = random_scene(500, (80, 56)), []
    for device in (CPU, CUDA):
        copy = splats.to(device).map(lambda values: values.clone().requires_grad_())
        picture = render(copy, camera).picture
        picture.square().sum().backward()
        results.append([picture.detach(), *(values.grad for values in vars(copy).values())])
    for on_cpu, on_gpu in zip(*results, strict=True):
        assert on_gpu.is_cuda
        assert (on_gpu.cpu() - on_cpu).norm() < 0.01 * on_cpu.norm()
