import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from editors.errors import VisCtrlError
from multiview.pictures.geometry import Box
from multiview.running.run import Progress, Run
from multiview.settings import Settings
from scenes.capture.colmap.process import Colmap, ColmapError, ask
from scenes.capture.lens import Lens, pixel_centres
from scenes.capture.opening import open_capture
from scenes.capture.seeds import seed_points
from scenes.media.io import write_frames
from scenes.media.pictures import MediaFiles, write_png
from scenes.splats.gaussians import Splats
from scenes.splats.render import photograph
from tests.scenes import synthetic
from tests.scenes.synthetic import CAMERAS, SIZE, VIEWS, change_transforms
from visctrl.examples.scene import floor, ring

EXTRAS = {
    "SIMPLE_PINHOLE": [],
    "PINHOLE": [],
    "SIMPLE_RADIAL": [0.1],
    "RADIAL": [-0.1, 0.02],
    "OPENCV": [0.1, -0.05, 0.01, -0.01],
    "FULL_OPENCV": [0.1, -0.05, 0.01, -0.01, 0.01, 0.05, 0.01, 0.0],
    "FOV": [0.6],
    "SIMPLE_RADIAL_FISHEYE": [0.05],
    "RADIAL_FISHEYE": [0.05, 0.01],
    "OPENCV_FISHEYE": [0.05, 0.01, 0.0, 0.001],
    "THIN_PRISM_FISHEYE": [0.05, 0.01, 0.002, 0.002, 0, 0, 0.003, 0.001],
}


@pytest.fixture
def folder(tmp_path):
    return synthetic.make_capture(tmp_path / "capture")


def opened(path, **settings):
    return open_capture(path, Run(Settings(**settings), MediaFiles()))


def assert_lines_up(capture, limit=1.0, views=VIEWS):
    """Each photo, as its pinhole camera, is what the true Gaussians give through that camera."""
    scene = Splats.joined([synthetic.SUBJECT, synthetic.REST])
    assert len(capture) == views
    for shot in capture.shots[::3]:
        taken = shot.camera.shrunk(min(1, max(shot.camera.size) / SIZE[0]))
        expected = cv2.resize(photograph(scene, taken, 0.5), shot.camera.size, interpolation=cv2.INTER_AREA)
        pair = expected, shot.picture(shot.camera.size)[..., :3]
        first, second = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1) for each in pair)
        assert np.abs(first - second).mean() < limit


def write_colmap(folder, name, binary=False, naming="{:03d}.png"):
    """The capture as a COLMAP model, with its photos retaken through that lens."""
    focals = len(ask("parameter_names", name)) - len(EXTRAS[name]) - 2
    params = [*[CAMERAS[0].focal[0]] * focals, *CAMERAS[0].centre, *EXTRAS[name]]
    pixels = pixel_centres(Box(0, 0, *SIZE)).reshape(-1, 2).astype(float)
    rays = ask("rays", (name, params, SIZE), pixels).reshape(*SIZE[::-1], 2)
    model, scene, rows = folder / "sparse/0", Splats.joined([synthetic.SUBJECT, synthetic.REST]), []
    for index, camera in enumerate(CAMERAS):
        wide = type(camera)(camera.axes, camera.position, camera.focal, (80, 80), (160, 160))
        places = (rays * camera.focal + 79.5).astype(np.float32)
        photo = folder / "images" / naming.format(index)
        photo.parent.mkdir(exist_ok=True)
        write_png(photo, cv2.remap(photograph(scene, wide, 0.5), places, None, cv2.INTER_CUBIC))
        pose = *np.roll(Rotation.from_matrix(camera.axes).as_quat(), 1), *camera.from_world[:3, 3]
        rows.append(" ".join(map(str, [index + 1, *pose, 1, naming.format(index)])) + "\n1.5 2.5 -1\n")
    (folder / "transforms.json").unlink()
    model.mkdir(parents=True)
    (model / "cameras.txt").write_text(" ".join(map(str, [1, name, *SIZE, *params])))
    (model / "images.txt").write_text("".join(["# Two lines an image\n", *rows]), "utf8")
    (model / "points3D.txt").touch()
    if binary:
        convert = "import pycolmap; pycolmap.Reconstruction('.').write_binary('.')"
        subprocess.run([sys.executable, "-c", convert], cwd=model, check=True)
        for text in model.glob("*.txt"):
            text.unlink()


@pytest.mark.parametrize("name", EXTRAS)
def test_every_common_colmap_model(folder, name):
    write_colmap(folder, name, binary=name.endswith("PINHOLE"))
    capture = opened(folder)
    assert_lines_up(capture, 1.2)
    lens, pixels = capture.shots[0].lens, pixel_centres(Box(10, 10, 80, 60))
    assert np.abs(lens.to_photo(lens.to_pinhole(pixels)) - pixels).max() < 0.05
    assert len(opened(folder / "sparse/0")) == VIEWS


@pytest.mark.parametrize("name", ["RADIAL", "OPENCV_FISHEYE", "FOV"])
def test_a_dataset_of_any_lens_loads_in_stock_nerfstudio(folder, tmp_path, name, monkeypatch):
    from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
    from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig

    from visctrl import edit_scene

    monkeypatch.setattr("scenes.editing.outputs._FILM_FRAMES", 2)
    write_colmap(folder, name)
    look = {"mask": folder / "masks", "reference": folder / "reference.png", "preset": "light", "strength": 0}
    edit_scene(folder, tmp_path / "out", splats=folder / "splats.ply", **look)
    assert_lines_up(opened(tmp_path / "out/dataset"), 1.2)
    parser = NerfstudioDataParserConfig(data=tmp_path / "out/dataset", load_3D_points=True)
    stock = FullImageDatamanagerConfig(dataparser=parser).setup()
    assert len(stock.cached_train) + len(stock.cached_eval) == VIEWS
    assert "mask" not in stock.cached_train[0]
    assert len(stock.train_dataparser_outputs.metadata["points3D_xyz"]) > 1000


def test_backslashes_missing_suffixes_and_missing_images(folder):
    def roughen(content):
        frames = content["frames"]
        frames[0]["file_path"] = ".\\images\\000.png"
        frames[1]["file_path"] = "./images/001"
        frames[2]["file_path"] = "C:\\Users\\me\\capture\\images\\002.png"
        frames += [frames[3] | {"file_path": "images/gone.png"}]
        frames.reverse()

    change_transforms(folder, roughen)
    capture = opened(folder / "transforms.json")
    assert_lines_up(capture)
    assert capture.missing == 1
    assert [shot.name for shot in capture.shots[:2]] == ["000.png", "001.png"]


def test_a_field_of_view_alone_and_rgba_views(folder):
    def blender(content):
        content["camera_angle_x"] = 2 * np.arctan(SIZE[0] / 2 / CAMERAS[0].focal[0])
        content["frames"] = [
            {key: each[key] for key in ("file_path", "transform_matrix")} for each in content["frames"]
        ]

    change_transforms(folder, blender)
    with Image.open(folder / "images/000.png") as image, Image.open(folder / "masks/000.png") as mask:
        image.putalpha(mask)
        image.save(folder / "images/000.png")
    capture = opened(folder)
    assert_lines_up(capture)
    assert capture.shots[0].picture(SIZE)[0, 0, 3] == 0


def test_intrinsics_may_differ_by_frame(tmp_path):
    cameras = [camera.resized((120, 90)) if index % 2 else camera for index, camera in enumerate(CAMERAS)]
    assert_lines_up(opened(synthetic.make_capture(tmp_path, cameras)))


@pytest.mark.parametrize("colmap", [False, True])
def test_only_shrunk_copies(folder, colmap):
    if colmap:
        write_colmap(folder, "PINHOLE")
    (folder / "images_2").mkdir()
    for path in (folder / "images").iterdir():
        Image.open(path).reduce(2).save(folder / "images_2" / path.name)
    shutil.rmtree(folder / "images")
    capture = opened(folder)
    assert capture.shots[0].camera.size == (48, 36)
    assert_lines_up(capture)


@pytest.mark.parametrize("naming", ["can ({}).png", "left  eye/café {}.png"])
def test_names_with_spaces_in_a_text_model(folder, naming):
    write_colmap(folder, "PINHOLE", naming=naming)
    listing = folder / "sparse/0/images.txt"
    listing.write_bytes(listing.read_bytes().replace(b"\n", b"\r\n"))
    capture = opened(folder)
    assert_lines_up(capture)
    assert capture.shots[11].path == folder / "images" / naming.format(11)


@pytest.mark.parametrize(("colmap", "size"), [(True, (48, 36)), (False, (67, 51)), (True, (192, 144))])
def test_photos_that_were_all_resized_in_place(folder, colmap, size):
    if colmap:
        write_colmap(folder, "RADIAL")
    for path in (folder / "images").iterdir():
        Image.open(path).resize(size, Image.Resampling.BOX).save(path)
    capture = opened(folder)
    assert capture.shots[0].camera.size == size
    assert_lines_up(capture, 1.5)
    for path in (folder / "images").iterdir():
        Image.open(path).crop((0, 0, size[1], size[1])).save(path)
    with pytest.raises(VisCtrlError, match="its camera is for 96x72"):
        opened(folder)


@pytest.mark.parametrize("whole", ["sparse/1", "sparse/10", "sparse"])
def test_the_largest_of_several_models_is_taken_unless_one_is_named(folder, whole):
    write_colmap(folder, "PINHOLE")
    shutil.copytree(folder / "sparse/0", folder / whole, dirs_exist_ok=True)
    listing = folder / "sparse/0/images.txt"
    listing.write_text("".join(listing.read_text().splitlines(keepends=True)[:9]))
    assert [len(opened(folder / name)) for name in (".", "sparse", "sparse/0")] == [VIEWS, VIEWS, 4]


@pytest.mark.parametrize("code", [3, 6, 8])
def test_photos_with_exif_rotation_are_upright_with_their_cameras(folder, code):
    write_colmap(folder, "OPENCV")
    for path in (folder / "images").iterdir():
        with Image.open(path) as image:
            (exif := image.getexif())[0x0112] = code
            image.save(path, exif=exif)
    capture = opened(folder)
    assert capture.shots[0].camera.size == (SIZE if code == 3 else SIZE[::-1])
    assert_lines_up(capture, 1.2)


@pytest.fixture(scope="module")
def sweep():
    cameras, scene = ring(10, (320, 240), (0, 0, 0.2), turn=70), Splats.joined([synthetic.SUBJECT, floor(0.03)])
    return cameras, [photograph(scene, camera, 0.5) for camera in cameras]


@pytest.mark.parametrize("video", [False, True])
def test_bare_photos_and_videos_are_posed(sweep, tmp_path, video):
    cameras, frames = sweep
    frames = [*frames[:4], np.zeros_like(frames[0]), *frames[4:]]
    if video:
        write_frames(frames, tmp_path / "walk.mp4", 5)
    for index, frame in enumerate(frames):
        write_png(tmp_path / f"{index}.png", frame)
    capture = opened(tmp_path / "walk.mp4" if video else tmp_path, reference=tmp_path / "0.png")
    assert [shot.number for shot in capture.shots] == [0, 1, 2, 3, *range(5, 11)]
    turned = capture.cameras[0].axes @ capture.cameras[-1].axes.T
    # The focal length is solved too, and a short sweep leaves it, and so the turn, uncertain by some per cent.
    assert np.abs(turned - cameras[0].axes @ cameras[-1].axes.T).max() < 0.15
    assert len(capture.points.places) > 100
    assert "pycolmap" not in sys.modules
    if video:
        whole = spoil(capture.shots[2].path)
        assert opened(tmp_path / "walk.mp4", reference=tmp_path / "0.png").shots[2].path.read_bytes() == whole


def spoil(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:100] + bytes(4096) + whole[4196:])
    return whole


def test_a_damaged_view_of_a_splat_file_is_drawn_again(folder):
    first, second, *_ = (shot.path for shot in opened(folder / "splats.ply").shots)
    whole, written = spoil(first), second.stat().st_mtime_ns
    assert opened(folder / "splats.ply").shots[0].path.read_bytes() == whole
    assert second.stat().st_mtime_ns == written


def test_pycolmap_and_torch_never_share_a_process():
    root = Path(__file__).parents[3]
    sources = [path for name in ("editors", "multiview", "scenes", "visctrl") for path in (root / name).rglob("*.py")]
    [tasks] = [path for path in sources if "import pycolmap" in path.read_text("utf8")]
    code = f"import runpy, sys; runpy.run_path({str(tasks)!r})['Tasks'](print); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "pycolmap" in loaded
    assert "torch" not in loaded


def test_colmap_answers_again_after_an_error_and_after_its_death():
    colmap = Colmap()
    with pytest.raises(ColmapError):
        colmap.call("parameter_names", "NO_SUCH_LENS")
    colmap._process.kill()
    colmap._process.wait()
    assert colmap.call("parameter_names", "SIMPLE_PINHOLE") == ["f", "cx", "cy"]
    colmap.close()


def test_cancelled_posing_leaves_no_process(sweep, tmp_path):
    class Cancelling(Progress):
        def advance(self, stage, done, total):
            if (stage, done) == ("pose", 1):
                raise KeyboardInterrupt

    for index in range(3):
        write_png(tmp_path / f"{index}.png", sweep[1][index])
    before = set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        open_capture(tmp_path, Run(Settings(reference=tmp_path / "0.png"), MediaFiles(), Cancelling()))
    assert set(psutil.Process().children()) <= before


def test_points_are_triangulated_where_a_capture_has_none(sweep, tmp_path):
    from visctrl.examples.scene import write_capture

    write_capture(tmp_path, synthetic.SUBJECT, floor(0.03), sweep[0])
    places = seed_points(opened(tmp_path), Run(Settings(), MediaFiles())).places
    on_floor, on_ball = np.abs(places[:, 2]) < 0.05, np.linalg.norm(places - synthetic.CENTRE, axis=1) < 0.55
    assert len(places) > 1000
    assert (on_floor | on_ball).mean() > 0.85


def _first(**values):
    return lambda content: content["frames"][0].update(values)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content.clear(), "lists no cameras"),
        (lambda content: content.update(frames=content["frames"][:2]), "2 posed views.*at least 3"),
        (lambda content: content.update(frames=[{}] * 20_001), "past the limit"),
        (lambda content: content.update(frames=7), "not a valid"),
        (lambda content: content["frames"][0].pop("fl_x"), "without 'fl_x'"),
        (lambda content: content["frames"][0].pop("transform_matrix"), "without 'transform_matrix'"),
        (lambda content: [each.update(transform_matrix=np.eye(4).tolist()) for each in content["frames"]], "one point"),
        (_first(w=192, h=144), "000.png is 96x72, but its camera is for 192x144"),
        (_first(fl_x=0), "impossible intrinsics"),
        (_first(transform_matrix=np.full((4, 4), np.nan).tolist()), "valid"),
        (_first(transform_matrix=[1, 2]), "not a valid"),
        (_first(camera_model="EQUIRECTANGULAR"), "not supported"),
        (_first(file_path="http://127.0.0.1:9/a.png"), "Only local files"),
        (_first(mask_path="\\\\localhost\\share\\a.png"), "Only local files"),
    ],
)
def test_bad_transforms_are_named(folder, change, message):
    change_transforms(folder, change)
    with pytest.raises(VisCtrlError, match=message):
        opened(folder)


def test_other_bad_captures_are_named(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "cut.json").write_text(json.dumps({"frames": []})[:-2])
    (tmp_path / "blank").mkdir()
    for index in range(4):
        write_png(tmp_path / f"blank/{index}.png", np.full((40, 40, 3), 9 * index, np.uint8))
    write_colmap(folder, "PINHOLE")
    (folder / "sparse/0/images.txt").unlink()
    cases = {"empty": "no cameras and no photos", "cut.json": "not a valid", "gone": "does not exist"}
    cases |= {"blank": "Only 0 of the 4 views", "blank/0.png": "one picture", "capture": "COLMAP model"}
    for name, message in cases.items():
        with pytest.raises(VisCtrlError, match=message):
            opened(tmp_path / name, reference=folder / "reference.png")
    with pytest.raises(VisCtrlError, match="360-degree"):
        Lens("EQUIRECTANGULAR", (8, 4), (8, 4))


def test_the_real_captures(data):
    fox, can = (opened(data / "captures" / name) for name in ("fox", "beer-can"))
    assert (len(fox), fox.missing, len(can), can.missing) == (50, 17, 71, 0)
