import numpy as np

from editors.base import EditRequest, Look, Reference
from editors.networks.devices import choose_compute
from editors.networks.dino import Dino
from editors.networks.models import SHARED
from editors.patch.editor import PatchEditor
from editors.patch.settings import PatchSettings
from editors.pixels.filters import blur, shrink

Y, X = np.mgrid[-80:80, -80:80].astype(np.float32)
BODY = (np.abs(X) / 75) ** 1.2 + (np.abs(Y) / 70) ** 1.2 < 1
DISC = np.hypot(X, Y) < 70
BACKDROP = np.float32([0.1, 0.9, 0.1])


def on_backdrop(colours, mask):
    return np.where(mask[..., None], colours, BACKDROP).astype(np.float32)


def striped(colour):
    return Reference(on_backdrop(np.where((X // 8 % 2 == 0)[..., None], colour, 0.05), DISC), DISC)


def editor(*references, **settings):
    dino = SHARED.get(Dino, "facebook/dinov2-small", choose_compute())
    return PatchEditor(lambda: dino, Look(references), PatchSettings(**{"tokens": 256} | settings))


def edited(editor, source, mask=BODY, **request):
    return editor.edit([EditRequest(source, mask, **request)])[0].picture


GREY = on_backdrop(0.6, BODY)
BLUE, RED = striped((0.1, 0.1, 0.9)), striped((0.9, 0.1, 0.1))


def test_the_pattern_arrives_sharp_and_without_the_references_background():
    picture = edited(editor(BLUE), GREY)
    blue = picture[shrink(BODY, 4), 2]
    assert np.mean(blue > 0.65) > 0.25 and np.mean(blue < 0.25) > 0.25
    assert np.mean((blue > 0.3) & (blue < 0.6)) < 0.25
    assert picture[BODY, 1].max() < 0.3


def test_a_seed_repeats_and_a_batch_equals_its_requests():
    requests = [EditRequest(GREY, BODY, seed) for seed in (1, 2)]
    together = [result.picture for result in editor(BLUE).edit(requests)]
    assert np.array_equal(together[1], edited(editor(BLUE), GREY, seed=2))
    assert not np.array_equal(*together)


def test_weights_choose_among_references():
    both = editor(BLUE, RED)
    strongest = [edited(both, GREY, weights=weights)[BODY].mean(0).argmax() for weights in ((0.99, 0.01), (0.01, 0.99))]
    assert strongest == [2, 0]


def test_settled_pixels_stay_and_the_rest_is_painted():
    start, settled = edited(editor(BLUE), GREY, seed=5), BODY & (X < 0)
    picture = edited(editor(BLUE), GREY, start=np.where(settled[..., None], start, GREY), settled=settled)
    assert np.array_equal(picture[settled], start[settled])
    assert picture[BODY & ~settled, 0].mean() < 0.2


def test_worn_stripes_are_redrawn_sharp_and_in_their_place():
    fresh = edited(editor(BLUE), GREY, seed=5)
    start, inner = blur(fresh, 2.5), shrink(BODY, 6)
    mended, anew = (edited(editor(BLUE), GREY, start=start, worn=worn)[inner, 2] for worn in (BODY, None))
    assert mended.std() > 1.15 * start[inner, 2].std()
    assert np.corrcoef(mended, fresh[inner, 2])[0, 1] > max(0.8, np.corrcoef(anew, fresh[inner, 2])[0, 1])
