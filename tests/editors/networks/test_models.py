import gc
import logging
import shutil
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from diffusers import StableDiffusionPipeline
from diffusers.utils import logging as diffusers_logging
from huggingface_hub.utils import are_progress_bars_disabled
from transformers.utils import logging as transformers_logging

from editors.diffusion.backbone import Backbone
from editors.diffusion.visctrl import VisCtrlEditor
from editors.errors import VisCtrlError, is_out_of_memory
from editors.networks.devices import Compute, choose_compute
from editors.networks.dino import Dino
from editors.networks.fetching.weights import Source
from editors.networks.models import Models, Network, holding
from editors.settings import VisCtrlSettings
from tests.miniature import MODEL
from tests.miniature.measuring import look_of, random_pair, request_for

CPU = choose_compute("cpu", "float32")


def together(*works):
    start = threading.Barrier(len(works))
    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(lambda work: (start.wait(), work())[1], works))


def test_two_threads_on_one_diffusion_model_get_the_pictures_that_each_gets_alone():
    def edit(models, seed):
        source, reference = random_pair(seed)
        editor = VisCtrlEditor(models.get(Backbone, str(MODEL), CPU), look_of(reference), VisCtrlSettings(passes=1))
        return editor.edit([request_for(source)])[0].picture

    models = Models()
    found = together(lambda: edit(models, 0), lambda: edit(models, 1))
    for seed, picture in enumerate(found):
        np.testing.assert_allclose(picture, edit(models, seed), atol=1e-4)


class Watched(Network):
    """Notes who else is at work whenever it is loaded or used."""

    source = Source("model", "")
    kept = 2

    def __init__(self, path, compute, note):
        super().__init__(compute)
        self._note = note
        note("load")

    @holding
    def use(self):
        self._note("use")


def overlaps(device, names):
    inside, seen = [], []

    def note(doing):
        inside.append(doing)
        time.sleep(0.005)
        seen.append(sorted(inside))
        inside.remove(doing)

    models, compute = Models(), Compute(torch.device(device), torch.float16)
    together(*[lambda name=name: [models.get(Watched, name, compute, note).use() for _ in range(5)] for name in names])
    return seen


def test_on_mps_no_two_threads_work_at_once_even_on_different_networks():
    assert overlaps("mps", "abab").count(["use"]) == 20


def test_a_network_is_loaded_once_and_while_nothing_else_runs():
    assert [each for each in overlaps("cpu", "abab") if "load" in each] == [["load"]] * 2
    assert overlaps("cpu", "aaa").count(["use"]) == 15


def test_different_networks_run_side_by_side_elsewhere():
    meeting, models = threading.Barrier(2, timeout=30), Models()
    networks = [models.get(Watched, name, CPU, lambda doing: doing == "use" and meeting.wait()) for name in "ab"]
    together(*[each.use for each in networks])
    assert not meeting.broken


def test_unloading_frees_the_network_and_so_does_loading_too_many():
    models = Models()
    unet = weakref.ref(models.get(Backbone, str(MODEL), CPU).unet)
    gc.collect()
    assert unet() is models.get(Backbone, str(MODEL), CPU).unet
    models.unload()
    assert unet() is None
    first, second, _, third = (weakref.ref(models.get(Watched, name, CPU, len)) for name in "abac")
    assert first() and third() and not second()


def test_a_model_whose_files_changed_is_loaded_anew(tmp_path):
    models, file = Models(), tmp_path / "weights"
    file.write_text("old")
    old = models.get(Watched, str(file), CPU, len)
    file.write_text("newer")
    assert models.get(Watched, str(file), CPU, len) is not old


def test_a_network_may_keep_its_own_precision():
    class Exact(Watched):
        always_float32 = True

    half = choose_compute("cpu", "bfloat16")
    assert [Models().get(kind, "a", half, len).compute.dtype for kind in (Watched, Exact)] == [
        half.dtype,
        torch.float32,
    ]


def test_running_out_of_memory_is_not_called_a_bad_model(monkeypatch):
    monkeypatch.setattr(StableDiffusionPipeline, "to", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(VisCtrlError, match=r"^Out of memory while loading") as caught:
        Models().get(Backbone, str(MODEL), CPU)
    assert is_out_of_memory(caught.value) and "--model" not in str(caught.value)


def test_another_kind_of_model_is_refused_and_not_filled_at_random(tmp_path):
    with pytest.raises(VisCtrlError, match=r"it is no Dinov2Model.*--tracking.features"):
        Models().get(Dino, str(shutil.copytree(MODEL / "text_encoder", tmp_path / "other")), CPU)


def test_loading_is_silent_and_leaves_the_libraries_as_they_were(tmp_path, capfd):
    def state():
        levels = [logging.getLogger(name).level for name in ("", "transformers", "diffusers", "huggingface_hub")]
        bars = transformers_logging.is_progress_bar_enabled(), diffusers_logging.is_progress_bar_enabled()
        return levels, bars, are_progress_bars_disabled(), torch.get_default_dtype(), sys.stderr

    before = state()
    assert before[1:3] == ((True, True), False)
    Models().get(Backbone, str(MODEL), choose_compute("cpu", "bfloat16"))
    assert capfd.readouterr().err == ""
    with pytest.raises(VisCtrlError):
        Models().get(Backbone, str(tmp_path), CPU)
    assert state() == before
