import os
import signal
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
# A shell starts background jobs with Ctrl-C ignored, and the jobs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@cache
def _has_cuda():
    import torch

    # is_available() also holds for a card that this build of torch has no kernels for.
    try:
        return torch.cuda.is_available() and (torch.ones(1, device="cuda") + 1).item() == 2
    except RuntimeError:
        return False


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not _has_cuda():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def data():
    """The folder of real clips, references and captures."""
    folder = os.environ.get("VISCTRL_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set VISCTRL_TEST_DATA to the folder of test data")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISCTRL_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
