"""The time that a job announces is that of the key views in its plan."""

import pytest

from editors.diffusion.backbone import Backbone
from multiview.editing import SubjectEditor
from multiview.pictures.views import SequenceViews
from multiview.running.run import Run
from multiview.settings import Settings
from scenes.media.pictures import MediaFiles
from tests.editors.networks.local_hub import Heard
from tests.miniature import MODEL
from tests.multiview.rendered import render

CLIP = render(3, scale=0.4)


@pytest.fixture(autouse=True)
def _a_minute_an_evaluation(monkeypatch):
    monkeypatch.setattr(Backbone, "seconds_for", lambda _, evaluations: 60 * evaluations)


@pytest.mark.parametrize(
    ("preset", "chains", "said"),
    [
        ("visctrl", [[0]], "one view will take roughly 45 min"),
        ("visctrl", [[0, 1, 2]], "3 key views will take roughly 75 min"),
        ("visctrl", [[0, 1], [2]], "3 key views will take roughly 105 min"),
        ("paper", [[0, 1]], "2 key views will take roughly 120 min"),
    ],
)
def test_each_chain_begins_with_a_whole_edit(stripes, preset, chains, said):
    settings = Settings(preset=preset, model=str(MODEL), reference=stripes())
    run = Run(settings, MediaFiles(), Heard())
    SubjectEditor(SequenceViews(CLIP.frames), settings.all_subjects()[0], run, (0, CLIP.masks[0])).announce(chains)
    assert said in run.progress.said[-1]
