"""What is decided once about a subject: how its look is laid, what its material is, and what light it is in."""

import json
from dataclasses import asdict, dataclass, replace

import numpy as np
from pydantic import TypeAdapter

from editors.base import Look, Mask, Picture, Reference, Sample
from editors.light.illumination import illumination
from editors.light.linear import to_linear, to_srgb
from editors.material.judging import Material
from editors.material.sample import swatch_sample, thing_sample
from editors.patch.transfer import choose_transfer
from editors.pixels.filters import resize, size_of, unit
from multiview import models
from multiview.pictures.geometry import Box
from multiview.pictures.matting import edit_box
from multiview.pictures.views import Views
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.running.store import Arrays
from multiview.settings import Subject
from multiview.subjects.materials import believed
from multiview.subjects.scenery import is_backdrop


@dataclass(frozen=True)
class Surface:
    """A subject whose paint is replaced, and whose light is kept."""

    material: Material
    white: np.ndarray
    """The scene's illumination."""


def decide(views: Views, index: int, mask: Mask, subject: Subject, look: Look, run: Run) -> tuple[Look, Surface | None]:
    """The look with its samples and its transfer and, unless that brings its own light, the surface that gets it."""
    keep_parts = run.settings.patch.keep_parts
    box = edit_box(mask, subject)
    picture = views.working_crop(index, box)
    inside = resize(mask[box.slices], size_of(picture))
    look = replace(look, references=tuple(_sampled(each, keep_parts, run) for each in look.references))

    def kinship(reference: Reference) -> float:
        return float(_mean_token(picture, inside, run) @ _mean_token(reference.picture, reference.mask, run))

    transfer = subject.transfer
    if transfer == "auto":
        transfer = choose_transfer(look, mask, is_backdrop(mask), kinship)
    if transfer == "tile" and subject.keyframe:
        # Painted frames hand on pictures, which only patches can continue.
        transfer = "parts"
    colours = [to_linear(each.sample.colour) for each in look.references if each.sample]
    colour = to_srgb(np.mean(colours, axis=0)) if look.colour is None else look.colour
    look = replace(look, transfer=transfer, colour=colour, angle=subject.angle, is_planar=bool(subject.corners))
    if transfer == "backdrop":
        return look, None
    # A label goes all the way round, and surroundings have no one material.
    keep_parts = keep_parts and transfer != "wrap" and not subject.invert

    def judge() -> Arrays:
        material = Material.of(picture, inside, believed(picture, views.fingerprint, run), keep_parts)
        return {"json": np.array(json.dumps(asdict(material)))}

    with run.stage("material"):
        stored = run.store.shelf("material", picture, inside, keep_parts, stage_key("material", run)).fetch(
            "old", judge
        )
    material = TypeAdapter(Material).validate_json(stored["json"].item())
    return look, Surface(material, illumination(views.frame(index)))


def _sampled(reference: Reference, keep_parts: bool, run: Run) -> Reference:
    def take() -> Arrays:
        if reference.is_scenery:
            sample = swatch_sample(reference)
        else:
            sample = thing_sample(reference, believed(reference.picture, reference.picture, run), keep_parts)
        return {name: np.asarray(value) for name, value in vars(sample).items()}

    with run.stage("material"):
        stored = run.store.shelf("material", vars(reference), keep_parts, stage_key("material", run)).fetch(
            "paint", take
        )
    sample = Sample(stored["paint"], stored["mask"], stored["colour"], bool(stored["is_plain"]), float(stored["shine"]))
    return replace(reference, sample=sample)


def _mean_token(picture: Picture, mask: Mask, run: Run) -> np.ndarray:
    box = Box.around(mask)
    tokens = models.dino(run).tokens(picture[box.slices], 256)
    return unit(np.einsum("yx,yxc->c", resize(mask[box.slices].astype(np.float32), size_of(tokens)), tokens))
