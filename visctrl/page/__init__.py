"""The page: click the subject, preview, run. It has no editing logic of its own."""

import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Here, and not in the handlers' threads: of two that import transformers at once, one can get an empty module.
from transformers import Dinov2Model, Sam2Model, Sam2VideoModel  # noqa: F401

from editors.errors import VisCtrlError
from visctrl.page.choosing import Choosing
from visctrl.page.layout import CSS, Layout
from visctrl.page.running import Running
from visctrl.page.session import Session
from visctrl.page.tasks import cancel_all
from visctrl.page.uploads import MAX_UPLOAD_BYTES

HOST = "127.0.0.1"


@contextmanager
def serving(port: int | None, base: Mapping[str, Any]) -> Iterator[str]:
    """Serve the page, and give its address. `base` holds settings for every edit; the working folder is temporary."""
    with tempfile.TemporaryDirectory(prefix="visctrl-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        # Gradio keeps uploads in this folder and serves it; by default it shares one with other programs.
        os.environ["GRADIO_TEMP_DIR"] = str(folder)
        blocks = _build(folder, base)
        try:
            _launch(blocks, port, folder)
            yield blocks.local_url
        finally:
            cancel_all()
            blocks.close(verbose=False)


def _build(folder: Path, base: Mapping[str, Any]) -> gr.Blocks:
    with gr.Blocks(title="visctrl", analytics_enabled=False) as blocks:
        session = gr.State(delete_callback=_forget)
        page = Layout(base)
        Choosing(page, session)
        running = Running(page, session)
        buttons = [page.example, page.preview_button, page.run_button]

        def open_tab() -> list[Any]:
            return [Session(folder, base), *(gr.update(interactive=True) for _ in buttons)]

        blocks.load(open_tab, None, [session, *buttons], show_progress="hidden").then(
            running.check_presets, [session, page.preset], [page.preset, page.preset_note], show_progress="hidden"
        )
    return blocks


def _forget(tab: Session | None) -> None:
    if tab:
        shutil.rmtree(tab.folder, ignore_errors=True)


def _launch(blocks: gr.Blocks, port: int | None, folder: Path) -> None:
    guards = [Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"]), Middleware(_own_files_only)]
    try:
        blocks.launch(
            server_name=HOST,
            server_port=port,
            share=False,
            allowed_paths=[str(folder)],
            max_file_size=MAX_UPLOAD_BYTES,
            app_kwargs={"middleware": guards},
            enable_monitoring=False,
            mcp_server=False,
            ssr_mode=False,
            run_history=False,
            footer_links=[],
            css=CSS,
            head=f"<script>{(Path(__file__).parent / 'folders.js').read_text()}</script>",
            quiet=True,
            prevent_thread_lock=True,
        )
    except (OSError, OverflowError):
        raise VisCtrlError(f"Can't listen on port {port}: it is taken or not allowed. Choose another --port.") from None


def _own_files_only(app: ASGIApp) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    """Asked for a file by a URL, Gradio would fetch it and pass it on."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        names_a_url = "://" in scope.get("path", "")
        await (PlainTextResponse("Only this page's files are served.", 403) if names_a_url else app)(
            scope, receive, send
        )

    return guarded
