"""The papers' claims as measurements on the miniature. The tests assert on them, and a benchmark prints them."""

from dataclasses import replace

import numpy as np
import torch

from editors.base import EditRequest, Look
from editors.diffusion.canvas import Canvas, ink
from editors.diffusion.victoria import VictoriaEditor
from editors.diffusion.visctrl import Batch, VisCtrlEditor
from editors.pixels.filters import blur, grow, shrink
from editors.settings import VictoriaSettings
from multiview.settings import Settings
from scenes.media.pictures import list_pictures, read_picture, write_png
from tests.miniature import MODEL
from tests.miniature.drawing import COLOURS, GREY, INK, PATTERNS, SIZE, WHITE, Shape, caption, draw
from tests.miniature.measuring import (
    colour_name,
    contrast,
    distance_left,
    hue,
    look_of,
    mask_of,
    overlap,
    pattern_name,
    random_pair,
)
from visctrl import edit_video

PLAIN = {"steps": 5, "first_steps": None, "start_layer": 1, "adain": False}
"""The paper's own mechanism, with nothing to help it."""


def editor_for(backbone, look, preset="visctrl", **changes):
    return VisCtrlEditor(backbone, look, Settings(preset=preset, visctrl=changes).visctrl)


def cut_out(shape):
    return Canvas.centred(mask_of(shape), SIZE).cut_out(draw([shape]), mask_of(shape))


def iterated(editor, backbone, picture, draws, grows=False):
    """The latents of a subject on white, at first and after each pass."""
    latents, subject = backbone.encode([picture]), backbone.cells([outline(picture).astype(np.float32)])
    return [
        latents,
        *editor.iterate(Batch(latents, latents, subject, 0 * subject, [draws]), editor.course(grows=grows)),
    ]


def passes(backbone, source, look, draws=None, grows=False, **changes):
    """The cut-out, and the model's own picture after each pass: no mask holds its outline."""
    editor = editor_for(backbone, look, **changes)
    return backbone.decode(torch.cat(iterated(editor, backbone, cut_out(source), draws or [0] * 9, grows)))


def outline(picture):
    return ink(picture) > 0.4


def movement(backbone, seeds, prompts=False, strength=1.0, **changes):
    """Means of: the colour distance left, and the outline's overlap with the source's and with the reference's."""
    figures = []
    for source, reference in map(random_pair, seeds):
        words = {"prompt": f"a {source.form}", "reference_prompt": caption([reference])} if prompts else {}
        first, *_, last = passes(backbone, source, look_of(reference, strength=strength, **words), **changes)
        goal, drawn = cut_out(reference), outline(last)
        shown = (first, outline(first)), (last, drawn if drawn.any() else outline(first))
        before, after = (hue(*each) - hue(goal, outline(goal)) for each in shown)
        left = np.linalg.norm(after) / np.linalg.norm(before)
        figures.append([left, overlap(drawn, outline(first)), overlap(drawn, outline(goal))])
    return np.mean(figures, 0)


def likeness(backbone, seeds, **changes):
    """For each seed: the error of the colour, whether the pattern is right, and the overlap of the outlines.

    The error is taken pixel by pixel, from the nearest colour that the reference has. The seeds go through every
    pattern on the source with every pattern on the reference.
    """
    figures = []
    for seed in seeds:
        source, reference = random_pair(seed, PATTERNS[seed % 3], PATTERNS[seed // 3 % 3])
        first, *_, last = passes(backbone, source, look_of(reference), **changes)
        palette = np.linspace(INK if reference.pattern else 1, 1, 16)[:, None] * COLOURS[reference.colour]
        error = np.linalg.norm(last[shrink(outline(first), 2)][:, None] - palette, axis=2).min(1).mean()
        is_right = pattern_name(last, outline(first)) == reference.pattern
        figures.append([error, is_right, overlap(outline(last), outline(first))])
    return np.array(figures)


def change_by_pass(backbone, seeds, **changes):
    """How much the picture changes in each of five passes."""
    pairs = (random_pair(seed, "", "spotted") for seed in seeds)
    runs = [passes(backbone, source, look_of(reference), passes=5, **changes) for source, reference in pairs]
    return np.abs(np.diff(runs, axis=1)).mean((0, 2, 3, 4))


def detail_kept(backbone, seeds, patterns, **changes):
    """The contrast left in a spotted subject after two passes with the first reference and one with the last."""
    figures = []
    for seed in seeds:
        source, reference = (replace(each, form="circle") for each in random_pair(seed, "spotted"))
        look = look_of(*(replace(reference, pattern=pattern) for pattern in patterns))
        first, *_, last = passes(backbone, source, look, [0, 0, len(patterns) - 1], passes=3, **changes)
        figures.append(contrast(last, shrink(outline(first), 3)))
    return np.mean(figures)


def clip(folder, seed, preset, frames=10, speed=3, **changes):
    """A noisy clip of a moving shape, through the whole pipeline: flicker, colour distance left, evaluations."""
    source, reference = random_pair(seed, "spotted", "striped")
    rng, size = np.random.default_rng(seed), (96, 144)
    shapes = [replace(source, form="circle", x=0.5 + number * speed / size[0]) for number in range(frames)]
    for name in ("frames", "masks"):
        (folder / name).mkdir(parents=True)
    for number, shape in enumerate(shapes):
        picture = draw([shape], GREY, *size) + rng.normal(0, 0.02, (*size, 3))
        write_png(folder / f"frames/{number:02d}.png", picture.clip(0, 1))
        write_png(folder / f"masks/{number:02d}.png", mask_of(shape, *size))
    write_png(folder / "reference.png", np.dstack([draw([reference]), mask_of(reference)]))
    look = {"reference": folder / "reference.png", "mask": folder / "masks"}
    settings = Settings(preset=preset, model=str(MODEL), device="cpu", precision="float32", visctrl=changes, **look)
    report = edit_video(folder / "frames", folder / "edited", settings)
    edited = [read_picture(path)[0] for path in list_pictures(folder / "edited")]
    # The footage's own grain belongs in the result, and is not flicker.
    inside = mask_of(shapes[0], *size)
    aligned = [np.roll(blur(picture, 1), -number * speed, 1)[inside] for number, picture in enumerate(edited)]
    left = [distance_left(picture, shape, reference, *size) for picture, shape in zip(edited, shapes, strict=True)]
    return np.abs(np.diff(aligned, axis=0)).mean(), np.mean(left), report["unet_evaluations"] / frames


def two_objects(seed, edit):
    """Two plain shapes, and what they should become: two new patterns, one new colour, or two new colours."""
    rng = np.random.default_rng(seed)
    forms, colours = rng.permutation(["circle", "square"]).tolist(), rng.permutation(list(COLOURS)).tolist()
    patterns, height = rng.permutation(["striped", "spotted"]).tolist(), rng.choice([0.3, 0.7])
    one, other = (
        Shape(forms[0], colours[0], "", 0.26, height, 0.22),
        Shape(forms[1], colours[1], "", 0.74, 1 - height, 0.22),
    )
    return [one, other], {
        "patterns": [replace(one, pattern=patterns[0]), replace(other, pattern=patterns[1])],
        "colour": [replace(one, colour=colours[2]), other],
        "colours": [replace(one, colour=colours[2]), replace(other, colour=colours[3])],
    }[edit]


def text_edit(backbone, before, after, request=None, **changes):
    look = Look(prompt=caption(before), edit_prompt=caption(after))
    request = request or EditRequest(draw(before, WHITE), np.ones((SIZE, SIZE), bool))
    return VictoriaEditor(backbone, look, VictoriaSettings(**{"steps": 15} | changes)).edit([request])[0]


def binding(backbone, seeds, edit, **changes):
    """The share of edited objects with their own new attribute, in place; and the mean change of everything else."""
    right, rest = [], []
    for before, after in (two_objects(seed, edit) for seed in seeds):
        picture = text_edit(backbone, before, after, **changes).picture
        edited = [shape for shape in after if shape not in before]
        for shape in edited:
            inner = shrink(mask_of(shape), 2)
            found = (
                colour_name(picture, inner),
                pattern_name(picture, mask_of(shape)),
                outline(picture)[inner].mean() > 0.8,
            )
            right.append(found == (shape.colour, shape.pattern, True))
        away = ~grow(np.any([mask_of(shape) for shape in edited], 0), 4)
        rest.append(np.abs(picture - draw(before))[away].mean())
    return np.mean(right), np.mean(rest)
