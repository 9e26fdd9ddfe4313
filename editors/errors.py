"""The error that users see, and how to tell that memory ran out."""

import errno
import re
from collections.abc import Iterator


class VisCtrlError(Exception):
    """A failure that the user can fix. The message names the cause and the fix, and is shown without a traceback."""


_OUT_OF_MEMORY = re.compile(
    "|".join(
        (
            "out of memory",  # CUDA and mps
            "can't allocate memory|not enough memory",  # torch's CPU allocator, on Unix and on Windows
            "cannot allocate memory",  # ENOMEM in words, as from mapping a model's file
            "insufficient memory",  # OpenCV, and Metal's command buffers
            "bad_alloc|bad allocation",  # any C++ library, by GCC or Clang and by MSVC
            "_STATUS_ALLOC_FAILED",  # cuBLAS and cuDNN
            "^invalid buffer size",  # more than mps gives to one tensor
        )
    ),
    re.IGNORECASE,
)
_RUST_NO_MEMORY = (f"(os error {errno.ENOMEM})", "(os error 1455)")
"""The second is Windows' "the paging file is too small"."""
_SAYS_IT_IN_WORDS = {"RuntimeError", "error", "SafetensorError"}
"""The classes of torch, OpenCV and safetensors, by name, so that failing needs no import of them."""


def first_line(error: BaseException) -> str:
    """A library's reason, short enough to quote inside a sentence."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(". ")


def is_out_of_memory(error: BaseException) -> bool:
    """Whether memory ran out, by this error or by one that led to it."""
    return any(_reports_no_memory(each) for each in _causes(error))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _reports_no_memory(error: BaseException) -> bool:
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if kinds & {"MemoryError", "OutOfMemoryError"}:
        return True
    if isinstance(error, OSError):
        # Its words may name a user's file, which could be called anything. Rust libraries give the number in words.
        return error.errno == errno.ENOMEM or str(error).endswith(_RUST_NO_MEMORY)
    return bool(kinds & _SAYS_IT_IN_WORDS and _OUT_OF_MEMORY.search(str(error)))
