import subprocess
import sys

import pytest

from editors.errors import VisCtrlError
from editors.networks.fetching.download import obtain
from editors.networks.fetching.weights import Layout
from multiview.running.run import Progress
from multiview.settings import Settings
from tests.editors.networks.local_hub import NAME, hub  # noqa: F401
from tests.miniature import MODEL
from visctrl.cli import run
from visctrl.jobs.readiness import require_models

NAMES = {
    "sam": "sam2.1",
    "dino": "dinov2-small",
    "words": "grounding-dino",
    "sd": "diffusion-v1-5",
    "klein": "klein-4B",
    "spacy": "no_parser",
}
CUT_OUT = {"mask": "mask.png", "reference": "cut-out.png"}


@pytest.mark.usefixtures("hub", "drawn")
@pytest.mark.parametrize(
    ("values", "tracks", "needed"),
    [
        ({"subject": "ball", "reference": "reference.png"}, False, "sam dino words sd"),
        ({"preset": "light", "reference": "reference.png"}, False, "sam dino"),
        (CUT_OUT, False, "sd"),
        (CUT_OUT | {"preset": "klein"}, False, "klein"),
        ({"preset": "klein", "edit_prompt": "make it blue"}, False, "sam dino klein"),
        (CUT_OUT, True, "sam sd"),
        (CUT_OUT | {"mask": "masks"}, True, "sd"),
        (CUT_OUT | {"subject": "ball"}, False, "sd"),
        (CUT_OUT | {"preset": "light"}, False, "dino"),
        (CUT_OUT | {"reference": ["cut-out.png"] * 2}, False, "dino sd"),
        (CUT_OUT | {"reference": "reference.png"}, False, "sam dino sd"),
        (CUT_OUT | {"reference": "reference.png", "reference_mask": "mask.png"}, False, "sd"),
        ({"subjects": [{"mask": "mask.png"}, {"point": (9, 9)}], "reference": "cut-out.png"}, False, "sam sd"),
        ({"edit_prompt": "a blue ball"}, True, "sd spacy"),
        ({"mask": "mask.png", "colour": "navy"}, False, "dino"),
        ({"colour": "navy", "preset": "victoria"}, False, "sam dino"),
        (CUT_OUT | {"keep": (9, 9)}, False, "sam sd"),
        (CUT_OUT | {"mask": "masks", "keep_mask": "mask.png"}, True, "sam sd"),
        (CUT_OUT | {"mask": "masks", "keep_mask": "masks"}, True, "sd"),
        (CUT_OUT | {"reference_point": (9, 9)}, False, "sam dino sd"),
        ({"box": (1, 1, 9, 9), "keyframe": [(0, "photo.png")]}, False, "sam"),
    ],
)
def test_all_that_a_job_needs_and_can_not_have_is_named_at_once_and_nothing_else(values, tracks, needed):
    with pytest.raises(VisCtrlError, match="doctor --download") as caught:
        require_models(Settings(**values, victoria={"parser": "no_parser"}), Progress(), tracks=tracks)
    assert [short for short, name in NAMES.items() if name in str(caught.value)] == needed.split()


@pytest.mark.usefixtures("hub")
def test_materials_need_the_small_dino_beside_one_of_another_width(drawn):
    from transformers import Dinov2Config, Dinov2Model

    for width in 48, 384:
        Dinov2Model(Dinov2Config(hidden_size=width, num_hidden_layers=1)).save_pretrained(drawn / str(width))
    settings = Settings(mask="mask.png", colour="navy")
    require_models(settings.replace(tracking={"features": str(drawn / "384")}), Progress())
    with pytest.raises(VisCtrlError, match="dinov2-small"):
        require_models(settings.replace(tracking={"features": str(drawn / "48")}), Progress())


def test_a_model_that_can_be_fetched_passes_and_one_that_is_here_needs_no_hub(hub, drawn):  # noqa: F811
    settings = Settings(**CUT_OUT, model=NAME)
    require_models(settings, Progress())
    assert hub.asked and not hub.fetched
    obtain(NAME, Layout.PIPELINE, half=True)
    hub.asked.clear()
    require_models(settings, Progress())
    assert not hub.asked


def test_with_its_models_here_the_check_imports_nothing_heavy(drawn):
    code = (
        "import sys; from visctrl import Progress, Settings; from visctrl.jobs.readiness import require_models\n"
        f"require_models(Settings(**{CUT_OUT}, model={str(MODEL)!r}), Progress())\n"
        "print({'torch', 'transformers', 'diffusers', 'huggingface_hub.hf_api'} & sys.modules.keys())"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_doctor_fetches_what_it_can_and_reports_each_failure(hub, capsys, monkeypatch):  # noqa: F811
    monkeypatch.setenv("COLUMNS", "400")
    monkeypatch.setattr("visctrl.cli.doctor._metric_rows", list)
    assert run(["doctor", "--download", "--model", NAME, "--tracking.features", "./absent"]) == 1
    output = capsys.readouterr()
    assert any(NAME in line and "ready" in line for line in output.out.splitlines())
    assert "'./absent': there is no such file" in output.out and "could not be fetched" in output.err
    assert f"Downloading {NAME} (" in output.err and "Downloaded " in output.err


def test_doctor_says_why_the_gpu_and_gsplat_are_not_used(capsys, monkeypatch):
    def no_kernels(device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr("visctrl.cli.doctor._metric_rows", list)
    monkeypatch.setattr("visctrl.cli.doctor.why_no_gsplat", lambda: "There is no nvcc.")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("editors.networks.devices._run_a_kernel", lambda device: None)
    assert run(["doctor"]) == 0
    assert (
        "Device: cuda. Precision: float16.\nGaussians: drawn on the CPU. There is no nvcc." in capsys.readouterr().out
    )
    monkeypatch.setattr("editors.networks.devices._run_a_kernel", no_kernels)
    assert run(["doctor"]) == 0
    assert "Running on the CPU, because torch" in capsys.readouterr().out
