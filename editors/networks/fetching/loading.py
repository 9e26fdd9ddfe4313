"""The one way in which a model's failure to load becomes a message, and the libraries' silence meanwhile."""

import errno
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from editors.errors import VisCtrlError, first_line, is_out_of_memory
from editors.networks.fetching.weights import Source


class Interrupted(BaseException):
    """Carries what a listener raised to cancel the job past all that would take it for a failed download."""

    def __init__(self, cause: BaseException) -> None:
        self.cause = cause


@contextmanager
def naming_failures(source: Source, name: str) -> Iterator[None]:
    """Turn any failure to fetch or read a model into one line that names it, the cause and the fix."""
    try:
        yield
    except Interrupted as interruption:
        raise interruption.cause from None
    except VisCtrlError:
        raise
    except Exception as error:  # The hub, transformers, diffusers and safetensors share no base class for a bad model.
        if is_out_of_memory(error):
            advice = "Close other programs, or use --preset light or another --device."
            message = f"Out of memory while loading '{name}'. {advice}"
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            message = f"The disk is too full for '{name}'. Free some space, or set HF_HOME to a folder on another disk."
        else:
            message = source.refusal(name, first_line(error))
        raise VisCtrlError(message) from error


@contextmanager
def quiet_libraries() -> Iterator[None]:
    """Hide what transformers and diffusers say while they read weights, which means nothing to a user.

    The switches are global, so this belongs inside a turn taken alone. The hub's own bars are not among them.
    """
    from transformers.utils import logging as transformers_logging

    with ExitStack() as restore:
        hook = transformers_logging.set_tqdm_hook(
            lambda make, args, options: make(*args, **options | {"disable": True})
        )
        restore.callback(transformers_logging.set_tqdm_hook, hook)
        for library in {"transformers", "diffusers"} & sys.modules.keys():
            logger = logging.getLogger(library)
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if "diffusers" in sys.modules:
            from diffusers.utils import logging as diffusers_logging

            if diffusers_logging.is_progress_bar_enabled():
                restore.callback(diffusers_logging.enable_progress_bar)
                diffusers_logging.disable_progress_bar()
        yield
