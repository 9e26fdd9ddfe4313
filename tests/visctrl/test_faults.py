import cv2
import numpy as np
import pytest
import torch

from editors.errors import VisCtrlError
from visctrl.jobs.faults import in_one_line

TOO_MANY_BYTES = 2**60


def as_a_bad_model():
    try:
        np.empty(TOO_MANY_BYTES, np.uint8)
    except MemoryError as error:
        raise VisCtrlError("Can't load the model 'x'.") from error


@pytest.mark.parametrize(
    "work",
    [
        lambda: cv2.resize(np.zeros((2, 2, 4)), (2**26, 2**26)),
        lambda: torch.empty(TOO_MANY_BYTES, dtype=torch.uint8),
        as_a_bad_model,
    ],
)
def test_running_out_of_memory_is_named_as_that(work):
    with pytest.raises((cv2.error, RuntimeError, VisCtrlError)) as caught:
        work()
    assert in_one_line(caught.value).startswith("Out of memory.")
