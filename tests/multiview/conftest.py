import numpy as np
import pytest

from scenes.media.pictures import write_png


@pytest.fixture
def stripes(tmp_path):
    """Makes a reference: a striped disc of some colour, cut out by its alpha channel."""

    def make(colour=(0.1, 0.2, 0.9)):
        y, x = np.mgrid[-80:80, -80:80]
        picture = np.where((x // 8 % 2 == 0)[..., None], colour, np.multiply(colour, 0.4))
        path = tmp_path / f"stripes-{colour}.png"
        write_png(path, np.dstack([picture, np.hypot(x, y) < 70]).astype(np.float32))
        return path

    return make
