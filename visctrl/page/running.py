"""The page's third step: preview, run, cancel, and show the result."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np

import visctrl
from editors.errors import VisCtrlError
from multiview import pipeline
from multiview.pictures.layers import composite
from multiview.running.run import Progress, Run
from multiview.settings import PRESET_FOR_WORDS, Settings
from multiview.settings.agreement import check_agreement
from scenes.media.io import open_photo
from scenes.media.pictures import MediaFiles
from visctrl.jobs.options import Report, describe_transfers
from visctrl.jobs.readiness import check_preset, require_models
from visctrl.page.choosing import Updates
from visctrl.page.display import fault, note, playable, progress_bar
from visctrl.page.layout import SCROLL_TO_RESULT, Layout
from visctrl.page.orbit import write_centred
from visctrl.page.session import Session, Source, command_line, output_name
from visctrl.page.tasks import Cancelled, Task

_REFRESH_SECONDS = 0.5

Work = Callable[[Session, Source, Settings, Progress], Updates]


def _transfer(report: Report) -> list[str]:
    """What was chosen for a reference, if there was a choice."""
    chosen = report["settings"]["reference"] and describe_transfers(report["transfer"])
    return [f"{chosen} To lay the reference another way, open More settings."] if chosen else []


class Running:
    def __init__(self, page: Layout, session: gr.State) -> None:
        self.page, self.session = page, session
        inputs = {session, page.words, *page.form.values()}
        outputs = [*page.results, page.preview_button, page.run_button, page.cancel_button]
        quietly = {"show_progress": "hidden", "concurrency_limit": None}
        for button, handler in ((page.preview_button, self.preview), (page.run_button, self.run)):
            ended = button.click(handler, inputs, outputs, **quietly)
            ended.then(self.show_orbit, session, page.orbit, **quietly).then(None, js=SCROLL_TO_RESULT)
        page.cancel_button.click(self.cancel, session, **quietly)
        page.edit_prompt.change(self.suit_preset, [page.edit_prompt, page.preset], page.preset, **quietly)
        for control in (looks := [page.preset, page.colour, page.decal]):
            control.change(self.explain_preset, [session, *looks], page.preset_note, **quietly)

    def check_presets(self, session: Session, chosen: str) -> Updates:
        """Mark the presets whose models can't be loaded, and say why for the chosen one."""
        choices = []
        for name, label in self.page.presets.items():
            try:
                missing = check_preset(Settings(**session.base | {"preset": name}))
                session.preset_notes[name] = (
                    note(f"Its first use downloads {' and '.join(missing)}.") if missing else ""
                )
                choices.append((label, name))
            except VisCtrlError as error:
                session.preset_notes[name] = fault(error)
                choices.append((f"{name}: unavailable", name))
        return {self.page.preset: gr.update(choices=choices), self.page.preset_note: session.preset_notes[chosen]}

    def explain_preset(self, session: Session, chosen: str, colour: str, decal: str | None) -> str:
        """A colour needs only the models of light, whatever the preset, and a decal none."""
        return "" if decal else session.preset_notes.get("light" if colour.strip() else chosen, "")

    def suit_preset(self, edit_prompt: str, preset: str) -> Any:
        if bool(edit_prompt) == ("edit_prompt" in Settings(preset=preset).spec.accepts):
            return gr.skip()
        return PRESET_FOR_WORDS if edit_prompt else "light"

    def preview(self, form: Updates) -> Iterator[Updates]:
        yield from self._follow(form, self._preview)

    def run(self, form: Updates) -> Iterator[Updates]:
        yield from self._follow(form, self._run)

    def show_orbit(self, session: Session) -> Any:
        """By itself: a generator sends its last values twice, which aborts the viewer while it loads."""
        path, session.orbit = session.orbit, None
        return gr.update(value=path, visible=True) if path else gr.skip()

    def cancel(self, session: Session) -> None:
        if session.task:
            session.task.cancel()

    def _follow(self, form: Updates, work: Work) -> Iterator[Updates]:
        page = self.page
        session: Session = form[self.session]
        source = session.source
        try:
            if source is None:
                raise VisCtrlError("There is nothing to edit yet. Drop in a photo, a clip or a capture.")
            source.set_words(form[page.words])
            values = session.values(source, {name: form[control] for name, control in page.form.items()})
            settings = Settings(**values)
            for subject in settings.all_subjects():
                check_agreement(subject, settings)
        except Exception as error:
            yield {page.status: fault(error)}
            return
        task = session.task = Task(lambda progress: work(session, source, settings, progress))
        try:
            command = gr.update(value=command_line(source, values), visible=True)
            yield page.no_results() | self._buttons(busy=True) | {page.command: command}
            while not task.wait(_REFRESH_SECONDS):
                yield {page.status: progress_bar(*task.status()) + note(*task.notes)}
            yield self._outcome(task) | self._buttons(busy=False)
        finally:
            # Nobody can fetch the result of a tab that was closed.
            task.cancel()

    def _outcome(self, task: Task) -> Updates:
        try:
            return task.future.result()
        except (Cancelled, CancelledError):
            return {self.page.status: note("Cancelled. Finished work is kept, so another run goes on from there.")}
        except Exception as error:
            return {self.page.status: fault(error)}

    def _buttons(self, busy: bool) -> Updates:
        page = self.page
        idle = {button: gr.update(interactive=not busy) for button in (page.preview_button, page.run_button)}
        return idle | {page.cancel_button: gr.update(interactive=busy)}

    def _preview(self, session: Session, source: Source, settings: Settings, progress: Progress) -> Updates:
        require_models(settings, progress)
        # Views of its own: the tab's are in use for scrubbing meanwhile.
        views = Source.open(source.path, source.kind == "scene", settings.colour_space).views
        if source.index in source.selected[1:]:
            settings = settings.replace(subjects=[source.hint(source.index)])
        run = Run(settings, MediaFiles(), progress)
        index, edit = pipeline.preview(views, run)
        frame = views.frame(index)
        what = "the photo" if source.kind == "image" else f"{source.unit} {index}"
        pair, across = (frame, composite(frame, edit.layer)), np.nonzero(edit.mask)[1]
        through_subject = 100 * float(across.mean()) / frame.shape[1] if len(across) else 50
        return {
            self.page.comparison: gr.update(value=pair, visible=True, slider_position=through_subject),
            self.page.status: note(f"A preview of {what}. If you like it, press Run.", *_transfer(run.report(1))),
        }

    def _run(self, session: Session, source: Source, settings: Settings, progress: Progress) -> Updates:
        page = self.page
        output = Path(tempfile.mkdtemp(prefix="result-", dir=session.folder)) / output_name(source)
        report = getattr(visctrl, f"edit_{source.kind}")(source.path, output, settings, progress=progress)
        shown: Updates
        if source.kind == "image":
            shown = {page.comparison: tuple(open_photo(path).frame(0) for path in (source.path, output))}
        elif source.kind == "video":
            shown = {page.film: playable(output)}
        else:
            shown = {page.film: output / "before_after.mp4"}
            session.orbit = write_centred(output)
            output = Path(shutil.make_archive(str(output), "zip", output.parent, output.name))
        shown[page.download] = output
        done = {page.status: note(f"Done in {report['total_seconds']:.0f} s.", *_transfer(report))}
        return done | {component: gr.update(value=value, visible=True) for component, value in shown.items()}
