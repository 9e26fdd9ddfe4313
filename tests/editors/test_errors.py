import errno

import cv2
import numpy as np
import pytest
import torch

from editors.errors import VisCtrlError, is_out_of_memory


@pytest.mark.parametrize(
    "allocate",
    [
        lambda: np.empty(2**60, np.uint8),
        lambda: torch.empty(2**60, dtype=torch.uint8),
        lambda: cv2.resize(np.zeros((2, 2, 3), np.float32), (2**28, 2**28)),
    ],
    ids=["numpy", "torch", "opencv"],
)
def test_each_librarys_real_failure_is_known_also_as_a_cause(allocate):
    with pytest.raises((MemoryError, RuntimeError, cv2.error)) as caught:
        allocate()
    wrapped = ValueError("Could not load the model")
    wrapped.__cause__ = caught.value
    assert is_out_of_memory(caught.value) and is_out_of_memory(wrapped)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"), True),
        (RuntimeError("MPS backend out of memory (MPS allocated: 9.01 GB)"), True),
        (RuntimeError("Invalid buffer size: 24.00 GiB"), True),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), True),
        (RuntimeError("unable to mmap 3438167540 bytes from file <unet>: Cannot allocate memory (12)"), True),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), True),
        (OSError("The paging file is too small for this operation to complete. (os error 1455)"), True),
        (FileNotFoundError(errno.ENOENT, "No such file", "out of memory.png"), False),
        (VisCtrlError("No 'out of memory' was found in the picture."), False),
        (RuntimeError("shapes cannot be multiplied"), False),
    ],
)
def test_other_machines_failures_are_told_from_users_words(error, expected):
    assert is_out_of_memory(error) is expected
