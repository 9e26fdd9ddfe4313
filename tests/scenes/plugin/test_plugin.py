"""nerfstudio's own commands, on the plugin. One real ns-train process; the rest share this one to start quickly."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
import torch
import yaml
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig
from nerfstudio.engine.schedulers import ExponentialDecaySchedulerConfig
from nerfstudio.scripts import train
from nerfstudio.scripts.eval import ComputePSNR
from nerfstudio.scripts.exporter import ExportGaussianSplat
from nerfstudio.scripts.render import DatasetRender, RenderInterpolated
from nerfstudio.utils.eval_utils import eval_setup
from nerfstudio.viewer.viewer import Viewer

from multiview.settings import Settings
from scenes.media.pictures import PictureViews, list_pictures
from scenes.plugin.datamanager import VisCtrlDataManagerConfig
from scenes.plugin.method import method_config
from scenes.plugin.options import settings_from
from scenes.plugin.runs import read_run
from scenes.splats.files import SplatFile, read_splats
from tests.miniature import MODEL
from tests.scenes import synthetic
from tests.scenes.synthetic import is_blue
from visctrl import edit_scene


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return synthetic.make_capture(tmp_path_factory.mktemp("capture"))


def look(capture):
    chosen = {"mask": capture / "masks", "reference": (capture / "reference.png",), "model": str(MODEL)}
    return chosen | {"precision": "float32", "visctrl_passes": 1}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module")
def trained(capture, tmp_path_factory):
    """The config.yml of a run from scratch, with the viewer on and no device flags."""
    folder = tmp_path_factory.mktemp("runs")
    command = [Path(sys.executable).with_name("ns-train"), "visctrl", "--data", capture, "--output-dir", folder]
    command += ["--max-num-iterations", "300", "--viewer.websocket-port", str(free_port())]
    for name, value in look(capture).items():
        command += [f"--pipeline.datamanager.{name.replace('_', '-')}", str(value[0] if name == "reference" else value)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    assert "0.0.0.0" not in done.stdout
    return next(folder.rglob("config.yml"))


def run_in_process(config, capture, folder, steps):
    config.data, config.output_dir, config.max_num_iterations, config.vis = capture, folder, steps, "tensorboard"
    config.steps_per_eval_image = 20
    train.main(config)
    return config.get_base_dir()


def blue_share(run, folder):
    result = read_run(run)
    SplatFile.of(result.splats.moved(result.space.inverse)).write(folder / "back.ply")
    return synthetic.blue_share(folder / "back.ply")


def test_ns_train_edits_the_scene_through_the_datamanager(trained, tmp_path):
    assert blue_share(trained, tmp_path) > 0.9


def test_ns_eval_scores_against_edited_held_out_views(trained, tmp_path):
    ComputePSNR(trained, tmp_path / "scores.json", tmp_path / "renders").main()
    assert json.loads((tmp_path / "scores.json").read_text())["results"]["psnr"] > 21
    truth, rendered = np.hsplit(PictureViews(list_pictures(tmp_path / "renders")).frame(0), 2)
    assert is_blue(truth).sum() > 700 < is_blue(rendered).sum()


def test_ns_export_writes_the_whole_scene(trained, tmp_path):
    ExportGaussianSplat(trained, tmp_path).main()
    exported, saved = read_splats(tmp_path / "splat.ply"), read_run(trained).splats
    assert 0.95 * len(saved) < len(exported.rows) <= len(saved)
    assert exported.up.tolist() == [0, 0, 1]


@pytest.fixture(scope="module")
def written(capture, tmp_path_factory):
    """The config.yml in the output of `visctrl scene`, once that has been zipped and unpacked elsewhere."""
    output = tmp_path_factory.mktemp("scene") / "out"
    chosen = {"mask": capture / "masks", "reference": capture / "reference.png", **synthetic.QUICK_DIFFUSION}
    edit_scene(capture, output, splats=capture / "splats.ply", iterations=20, **chosen)
    moved = tmp_path_factory.mktemp("download") / "my scene"
    shutil.unpack_archive(shutil.make_archive(output, "zip", output), moved)
    shutil.rmtree(output)
    return moved / "run/config.yml"


def test_a_moved_result_is_found_by_ns_train_and_from_its_own_folder(written, monkeypatch):
    launched, config = [], method_config()
    monkeypatch.setattr(train, "launch", lambda config, **_: launched.append(config))
    monkeypatch.setattr(type(config), "save_config", lambda _: None)
    train.main(replace(config, load_config=written))
    monkeypatch.chdir(written.parents[1])
    for loaded in (*launched, yaml.load(written.read_text(), yaml.Loader)):
        assert loaded.pipeline.datamanager.data == written.parents[1] / "dataset"
        assert loaded.get_checkpoint_dir() == written.parent / "nerfstudio_models"
    assert launched


def test_a_result_of_the_first_release_still_opens(written, tmp_path):
    """Its config.yml was a whole config, which named its folder."""
    out = shutil.copytree(written.parents[1], tmp_path / "out")
    text = (Path(__file__).parent / "first_release/result_config.yml").read_text()
    (out / "run/config.yml").write_text(text.replace("- FOLDER", f"- {json.dumps(str(out))}"))
    _, pipeline, checkpoint, _ = eval_setup(out / "run/config.yml", test_mode="inference")
    assert checkpoint.is_relative_to(out)
    assert torch.equal(pipeline.model.means.cpu(), read_run(out / "run").splats.means)


@pytest.mark.parametrize("run", ["trained", "written"])
def test_ns_render_and_the_viewer_show_the_edit(run, request, tmp_path, monkeypatch):
    (tmp_path / "ffmpeg").symlink_to(imageio_ffmpeg.get_ffmpeg_exe())
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    path = request.getfixturevalue(run)
    RenderInterpolated(path, tmp_path / "a", output_format="images", pose_source="train", interpolation_steps=1).main()
    DatasetRender(path, tmp_path / "b", split="train", rendered_output_names=["rgb", "depth"]).main()
    for folder in ("a", "b/train/rgb"):
        assert is_blue(PictureViews(list_pictures(tmp_path / folder)).frame(0)).sum() > 700

    config, pipeline, _, _ = eval_setup(path, test_mode="test")
    config.viewer.websocket_port = free_port()
    viewer = Viewer(config.viewer, tmp_path / "log.txt", pipeline.datamanager.get_datapath(), pipeline)
    try:
        viewer.init_scene(pipeline.datamanager.train_dataset, "completed", pipeline.datamanager.eval_dataset)
        assert viewer.viser_server.get_host() == "127.0.0.1"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert direct.open(f"http://127.0.0.1:{viewer.viser_server.get_port()}", timeout=30).status == 200
    finally:
        viewer.viser_server.stop()


def test_a_resumed_run_changes_the_subject_and_only_it(trained, capture, tmp_path):
    config = method_config()
    config.load_dir = trained.parent / "nerfstudio_models"
    before, after = read_run(trained).splats, read_run(run_in_process(config, capture, tmp_path, 15)).splats
    frozen = int(torch.load(next(config.load_dir.iterdir()))["pipeline"]["_model.frozen"])
    assert 0 < frozen < len(before) == len(after)
    for name in ("means", "features_dc", "opacities"):
        change = (getattr(after, name) - getattr(before, name)).abs().amax(dim=1)
        assert not change[-frozen:].any()
        assert (change[:-frozen] > 0).float().mean() > 0.8


def test_a_splatfacto_checkpoint_is_edited_at_once(capture, tmp_path):
    """The checkpoint comes from the stock datamanager, dataparser and scheduler."""
    plain = method_config()
    plain.pipeline.datamanager = FullImageDatamanagerConfig(dataparser=NerfstudioDataParserConfig())
    plain.optimizers["means"]["scheduler"] = ExponentialDecaySchedulerConfig(lr_final=1e-4, max_steps=200)
    plain.pipeline.model.num_random, plain.pipeline.model.random_scale = 3000, 3.0
    first = run_in_process(plain, capture, tmp_path / "first", 250)
    config = method_config()
    config.pipeline.datamanager = VisCtrlDataManagerConfig(**look(capture))
    config.load_dir = first / "nerfstudio_models"
    assert blue_share(first, tmp_path) < 0.05
    assert blue_share(run_in_process(config, capture, tmp_path / "second", 60), tmp_path) > 0.8


def test_the_datamanager_works_in_the_manuals_own_method(capture, tmp_path):
    page = (Path(__file__).parents[3] / "docs/nerfstudio.md").read_text()
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    assert len([line for line in code.splitlines() if line]) <= 10
    exec(code, names := {})
    config = names["specification"].config
    vars(config.pipeline.datamanager).update(look(capture), preset="visctrl", box=None, edit_at=200)
    config.machine.device_type = "cpu"
    assert blue_share(run_in_process(config, capture, tmp_path, 260), tmp_path) > 0.8


def test_a_missing_look_stops_the_run_before_it_trains(capture, tmp_path):
    with pytest.raises(SystemExit, match="Nothing says what the subject should become"):
        run_in_process(method_config(), capture, tmp_path, 10)
    assert not list(tmp_path.rglob("*.ckpt"))


def test_the_options_are_the_settings():
    options = VisCtrlDataManagerConfig(preset="paper", at="3", point=((1, 2),), visctrl_steps=7)
    assert settings_from(options) == Settings(preset="paper", at=3, point=(1, 2), visctrl={"steps": 7})


def test_paint_options_are_flags_of_the_plugin():
    import tyro
    from nerfstudio.configs.method_configs import method_configs

    given = {
        "color": "005AC8",
        "keep": "1 2 3 4",
        "corners": "-5 0 9 0 9 9 0 9",
        "reference-box": "0 0 8 8",
        "angle": "9",
    }
    words = [word for name, text in given.items() for word in (f"--pipeline.datamanager.{name}", *text.split())]
    config = deepcopy(method_configs["splatfacto"])
    config.pipeline.datamanager = VisCtrlDataManagerConfig()
    parsed = tyro.cli(type(config), default=config, args=words, config=(tyro.conf.SuppressFixed,))
    assert settings_from(parsed.pipeline.datamanager) == Settings(
        colour="#005AC8", keep=[(1, 2), (3, 4)], corners=(-5, 0, 9, 0, 9, 9, 0, 9), reference_box=(0, 0, 8, 8), angle=9
    )


def test_other_ns_commands_do_not_pay_for_the_editors():
    code = "import sys, scenes.plugin.method; sys.exit(any(m in sys.modules for m in ('diffusers', 'transformers')))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_colour_ends_the_run_with_the_gaussians_that_it_had(written, capture, tmp_path):
    config = method_config()
    config.pipeline.datamanager = VisCtrlDataManagerConfig(colour="yellow", mask=capture / "masks")
    config.load_dir = written.parent / "nerfstudio_models"
    run = run_in_process(config, written.parents[1] / "dataset", tmp_path, 5000)
    before, after = read_run(written).splats, read_run(run).splats
    assert torch.equal(before.means.sort(dim=0).values, after.means.sort(dim=0).values)
    assert blue_share(written, tmp_path) > 0.9 and blue_share(run, tmp_path) < 0.02
    first, last = (int(next(each.rglob("*.ckpt")).stem[-9:]) for each in (written.parent, run))
    assert last - first < 100
