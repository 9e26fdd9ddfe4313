import socket
from math import ceil

import pytest
import torch
from huggingface_hub import constants, hf_api
from transformers import Dinov2Config, Dinov2Model

from editors.diffusion.backbone import Backbone
from editors.errors import VisCtrlError
from editors.networks.devices import choose_compute
from editors.networks.fetching import download
from editors.networks.fetching.download import Unobtainable, obtain
from editors.networks.fetching.weights import Layout, on_disk
from editors.networks.models import Models
from tests.editors.networks.local_hub import NAME, Heard, hub  # noqa: F401

pytestmark = pytest.mark.usefixtures("hub")
HALF, FULL = choose_compute("cpu", "bfloat16"), choose_compute("cpu", "float32")


def weights_fetched(hub):  # noqa: F811
    return sorted(name.split(".", 1)[1] for name in hub.fetched if not name.endswith(".json"))


@pytest.mark.parametrize(("compute", "ending"), [(HALF, "fp16.safetensors"), (FULL, "safetensors")])
def test_only_what_runs_is_fetched_with_its_size_and_progress(hub, compute, ending):  # noqa: F811
    heard = Heard()
    assert Models().get(Backbone, NAME, compute, listener=heard).unet.dtype == compute.dtype
    assert weights_fetched(hub) == [ending] * 3
    size = ceil(sum((hub.repositories[NAME] / name).stat().st_size for name in hub.fetched) / 1e6)
    assert len(heard.said) == 1 and f"{NAME} ({size} MB)" in heard.said[0]
    assert heard.steps == sorted(heard.steps) and {done for done, _ in heard.steps} == set(range(size + 1))
    hub.asked.clear()
    Models().get(Backbone, NAME, compute, listener=heard)
    assert not hub.asked and len(heard.said) == 1


def test_full_weights_that_are_here_serve_half_precision(hub):  # noqa: F811
    folder = obtain(NAME, Layout.PIPELINE, half=False)
    hub.asked.clear()
    Models().get(Backbone, NAME, HALF)
    assert not hub.asked
    # An interrupted download goes on with what it lacks, and the mixture loads.
    file = folder / "vae/diffusion_pytorch_model.safetensors"
    file.unlink()
    hub.fetched.clear()
    Models().get(Backbone, NAME, HALF)
    assert set(hub.fetched) <= {"vae/diffusion_pytorch_model.fp16.safetensors"}
    assert file.with_suffix(".fp16.safetensors").exists()


def test_float32_takes_half_precision_weights_only_if_it_can_get_no_others(hub):  # noqa: F811
    obtain(NAME, Layout.PIPELINE, half=True)
    published = hub.repositories.pop(NAME)
    assert Models().get(Backbone, NAME, FULL).unet.dtype == torch.float32
    hub.repositories[NAME] = published
    assert on_disk(NAME, Layout.PIPELINE, half=False) is None
    assert obtain(NAME, Layout.PIPELINE, half=False) == on_disk(NAME, Layout.PIPELINE, half=False)


def test_with_nobody_listening_the_size_goes_to_stderr(capsys):
    obtain(NAME, Layout.PIPELINE, half=True)
    assert f"Downloading {NAME} (" in capsys.readouterr().err


def test_a_model_in_shards_is_whole_only_with_all_of_them(hub, tmp_path):  # noqa: F811
    model = Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=2, num_attention_heads=2))
    model.save_pretrained(tmp_path / "sharded", max_shard_size="40KB")
    hub.repositories["someone/sharded"] = tmp_path / "sharded"
    folder = obtain("someone/sharded", Layout.MODEL, half=True)
    shards = sorted(folder.glob("model-*.safetensors"))
    assert len(shards) > 1 and on_disk("someone/sharded", Layout.MODEL) == folder
    shards[-1].unlink()
    assert on_disk("someone/sharded", Layout.MODEL) is None


def test_cancelling_a_download_is_no_failure_of_the_model():
    class Impatient(Heard):
        def advance(self, stage, done, total):
            if done > 1:
                raise TimeoutError("enough")

    with pytest.raises(TimeoutError, match="enough"):
        Models().get(Backbone, NAME, HALF, listener=Impatient())
    assert on_disk(NAME, Layout.PIPELINE) is None


def test_each_refusal_has_its_reason(hub):  # noqa: F811
    for name, layout, reason in (
        ("someone/other", Layout.PIPELINE, "no such model"),
        (NAME, Layout.MODEL, "no config"),
    ):
        with pytest.raises(Unobtainable, match=reason):
            obtain(name, layout, half=True)
    hub.gated.add(NAME)
    with pytest.raises(VisCtrlError, match="accept its terms"):
        Models().get(Backbone, NAME, HALF)
    assert not hub.fetched


def test_a_hub_that_never_answers_is_given_up(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        address = f"http://127.0.0.1:{mute.getsockname()[1]}"
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(download, "HUB_SECONDS", 0.1)
        with pytest.raises(VisCtrlError, match=r"hub can't be reached.*--preset light"):
            Models().get(Backbone, NAME, HALF)
