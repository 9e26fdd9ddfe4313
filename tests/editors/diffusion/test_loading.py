import shutil

import pytest
import torch

from editors.diffusion.backbone import Backbone
from editors.diffusion.visctrl import VisCtrlEditor
from editors.errors import VisCtrlError
from editors.networks.devices import choose_compute
from editors.networks.models import SHARED
from editors.settings import VisCtrlSettings
from tests.miniature import MODEL
from tests.miniature.measuring import distance_left, look_of, random_pair, request_for
from tests.miniature.single_file import save_single_file

CPU = choose_compute("cpu", "float32")


def assert_refused(model, reason):
    with pytest.raises(VisCtrlError, match=reason) as caught:
        SHARED.get(Backbone, str(model), CPU)
    assert all(part in str(caught.value) for part in (str(model), "--model", "--preset light"))
    assert "\n" not in str(caught.value)


def test_a_model_is_loaded_once():
    assert SHARED.get(Backbone, str(MODEL), CPU) is SHARED.get(Backbone, str(MODEL), CPU)


def test_a_single_file_gives_the_same_weights_as_its_folder(tmp_path):
    folder = SHARED.get(Backbone, str(MODEL), CPU)
    file = SHARED.get(Backbone, str(save_single_file(MODEL, tmp_path / "single")), CPU)
    for name in ("unet", "vae", "text_encoder"):
        torch.testing.assert_close(getattr(file, name).state_dict(), getattr(folder, name).state_dict())


def test_half_precision_edits_too():
    source, reference = random_pair(0)
    halved = SHARED.get(Backbone, str(MODEL), choose_compute("cpu", "bfloat16"))
    (result,) = VisCtrlEditor(halved, look_of(reference), VisCtrlSettings(passes=1)).edit([request_for(source)])
    assert halved.unet.dtype == torch.bfloat16
    assert distance_left(result.picture, source, reference) < 0.4


def test_bad_paths_are_refused(tmp_path):
    assert_refused(tmp_path / "absent", "no such file")
    assert_refused(tmp_path, "model_index.json")
    (tmp_path / "cut.safetensors").write_bytes(b"cut short")
    assert_refused(tmp_path / "cut.safetensors", "Can't load")


def test_pickled_weights_are_never_read(tmp_path):
    torch.save({}, tmp_path / "model.ckpt")
    assert_refused(tmp_path / "model.ckpt", "only .safetensors")
    folder = shutil.copytree(MODEL, tmp_path / "pickled")
    torch.save(SHARED.get(Backbone, str(MODEL), CPU).unet.state_dict(), folder / "unet/diffusion_pytorch_model.bin")
    (folder / "unet/diffusion_pytorch_model.safetensors").unlink()
    assert_refused(folder, "safetensors")
