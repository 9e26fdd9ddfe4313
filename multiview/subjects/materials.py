"""What each part of a picture is made of, by the material probe."""

import numpy as np

from editors.base import Picture
from editors.material import probe
from editors.material.probe import Belief
from multiview import models
from multiview.running.run import Run
from multiview.running.stage_keys import stage_key
from multiview.running.store import digest


def believed(picture: Picture, owner: object, run: Run) -> Belief:
    """Beliefs of one `owner`, such as a clip, are stored together."""

    def ask() -> dict[str, np.ndarray]:
        tokens = models.dino(run).tokens(picture, probe.TOKENS)
        if not probe.reads(tokens.shape[-1]):
            tokens = models.dino(run, probe.FEATURES).tokens(picture, probe.TOKENS)
        return {"belief": probe.without_printed_faces(probe.believe(tokens))}

    with run.stage("material"):
        return run.store.shelf("material", owner, stage_key("material", run)).fetch(digest(picture)[:32], ask)["belief"]
