"""`make demo-scene`: a toy on a floor is rendered as a capture, trained, and given a cheetah's coat."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from multiview.pictures.geometry import Box
from scenes.capture.lens import Lens
from scenes.media.pictures import read_mask, write_png
from scenes.splats.camera import Camera
from scenes.splats.files import SplatFile
from scenes.splats.gaussians import Splats
from scenes.splats.render import photograph, render
from visctrl.cli.failures import run_as_program
from visctrl.cli.terminal import showing_progress
from visctrl.examples.media import CREDITS, demo_reference
from visctrl.scene import edit_scene

Ball = tuple[tuple[float, float, float], float, tuple[float, float, float]]
"""Centre, radius and colour."""
_FUR = (0.62, 0.64, 0.72)
BEAR: list[Ball] = [((0, 0, 0.42), 0.45, _FUR), ((0, -0.05, 1.05), 0.32, _FUR), ((0, -0.33, 0.99), 0.13, _FUR)]
for _side in (-1, 1):
    BEAR += [((0.24 * _side, 0, 1.33), 0.12, _FUR), ((0.43 * _side, -0.2, 0.58), 0.16, _FUR)]
    BEAR += [((0.28 * _side, -0.4, 0.16), 0.18, _FUR), ((0.13 * _side, -0.31, 1.15), 0.04, (0.03, 0.03, 0.03))]


def balls(shapes: Sequence[Ball], spacing: float) -> Splats:
    """Lit spheres, each a shell of round Gaussians this far apart."""
    parts = []
    for centre, radius, colour in shapes:
        at = torch.arange(max(20, int(4 * np.pi * (radius / spacing) ** 2))) + 0.5
        height, turn = 1 - 2 * at / len(at), at * np.pi * (3 - 5**0.5)
        normals = torch.stack([(1 - height**2).sqrt() * turn.cos(), (1 - height**2).sqrt() * turn.sin(), height], dim=1)
        grain = 0.03 * torch.randn(len(at), 1, generator=torch.Generator().manual_seed(0))
        shaded = torch.tensor(colour) * (0.8 + 0.2 * normals @ torch.tensor([[0.3], [-0.5], [0.8]]) + grain)
        sizes = torch.full_like(at, 0.6 * spacing)
        parts.append(Splats.round(torch.tensor(centre) + radius * normals, sizes, shaded, 0.95))
    return Splats.joined(parts)


def floor(spacing: float, reach: float = 5.0) -> Splats:
    """Tiles of random muted colours, coarser away from the middle."""
    generator = torch.Generator().manual_seed(1)
    radii = torch.arange(0, np.log1p(reach), spacing).expm1()
    rings = [(radius, int(2 * np.pi * radius / (spacing * (1 + radius))) + 1) for radius in radii.tolist()]
    turns = torch.cat([torch.arange(count) * 2 * np.pi / count for _, count in rings])
    away = torch.cat([torch.full((count,), radius) for radius, count in rings])
    places = torch.stack([away * turns.cos(), away * turns.sin(), torch.zeros_like(away)], dim=1)
    palette = torch.tensor([0.35, 0.45, 0.3]) + 0.3 * torch.rand(64, 64, 3, generator=generator)
    x, y = (places[:, :2] / 0.3).floor().long().remainder(64).T
    colours = palette[x, y] * (0.8 + 0.4 * torch.rand(len(places), 1, generator=generator))
    discs = Splats.round(places, 0.65 * spacing * (1 + away), colours, 0.95)
    discs.scales[:, 2] -= 3
    return discs


def ring(
    count: int, size: tuple[int, int], target: Sequence[float], turn: float = 360, start: float = 0
) -> list[Camera]:
    """Cameras around a point, looking down at it from varying heights. Angles are in degrees."""
    angles = np.radians(start + np.arange(count) * turn / count)
    places = np.column_stack([2.4 * np.sin(angles), -2.4 * np.cos(angles), 2.2 + 0.3 * np.sin(3 * angles)])
    return [Camera.looking_at(np.array(target), place, np.eye(3)[2], 1.5 * size[1], size) for place in places]


def write_capture(folder: Path, subject: Splats, rest: Splats, cameras: Sequence[Camera]) -> None:
    """images/ and transforms.json; also what a real capture lacks, the true masks/ and splats.ply."""
    scene, frames = Splats.joined([subject, rest]), []
    is_subject = (torch.arange(len(scene)) < len(subject)).float()[:, None].expand(-1, 4)
    for kind in ("images", "masks"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for index, camera in enumerate(cameras):
        name = f"{index:03d}.png"
        write_png(folder / "images" / name, photograph(scene, camera, background=0.5))
        write_png(folder / "masks" / name, render(scene, camera, values=is_subject).picture[..., 0].numpy() > 0.5)
        pose = {"file_path": f"images/{name}", "transform_matrix": camera.to_world.tolist()}
        frames.append(pose | (Lens.pinhole(camera).for_nerfstudio() or {}))
    (folder / "transforms.json").write_text(json.dumps({"frames": frames}, indent=1))
    SplatFile.of(scene).write(folder / "splats.ply")


def main() -> None:
    capture, output = Path("demo/capture"), Path("demo/scene")
    write_capture(capture, balls(BEAR, 0.012), floor(0.012), ring(30, (400, 400), (0, 0, 0.65)))
    box = Box.around(read_mask(capture / "masks" / "000.png"))
    with showing_progress() as progress:
        look = {"preset": "light", "reference": demo_reference(), "box": box}
        edit_scene(capture, output, iterations=1000, overwrite=True, progress=progress, **look)  # type: ignore[arg-type]
    print(f"Wrote {output}/splats.ply and before_after.mp4.\n{CREDITS.splitlines()[-1]}")


if __name__ == "__main__":
    run_as_program(main)
