"""The page's first two steps: load a source and references, and click their subjects."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from editors.errors import VisCtrlError
from multiview.settings import Settings
from visctrl.examples.media import BUNNY, BUNNY_CLICKS, CREDITS, demo_clip, demo_reference
from visctrl.page.display import fault, note, pixel_at, shown
from visctrl.page.layout import Layout
from visctrl.page.session import OF_THE_ANCHOR, Session, Source
from visctrl.page.uploads import receive

Updates = dict[Any, Any]


class Choosing:
    def __init__(self, page: Layout, session: gr.State) -> None:
        self.page, self.session = page, session
        self._wire()

    def _wire(self) -> None:
        page = self.page
        drawn = [page.frame, page.frame_note, page.source_fault]
        loaded = [*drawn, page.source_tools, page.scrubber, page.words, page.as_scene, *page.results]
        drawn_reference = [page.reference, page.reference_note, page.reference_fault]
        loaded_references = [*drawn_reference, page.reference_tools, page.which_reference]

        def on(event: Any, handler: Callable[..., Any], inputs: list[Any], outputs: list[Any], **more: Any) -> Any:
            # One queue for all: a clip's decoder and SAM's cached embeddings serve one caller at a time.
            options = {"concurrency_id": "select", "show_progress": "hidden", "trigger_mode": "multiple"} | more
            return event(handler, [self.session, *inputs], outputs, **options)

        on(page.source.upload, self.upload_file, [page.source], loaded)
        on(page.source.clear, self.upload_file, [page.source], loaded)
        on(page.folder.upload, self.upload_folder, [page.folder], [*loaded, page.source])
        on(page.as_scene.input, self.reopen, [page.as_scene], loaded)
        on(page.example.click, self.load_example, [], [*loaded, page.source, page.references])
        on(page.scrubber.input, self.scrub, [page.scrubber], drawn, trigger_mode="always_last").then(
            self.prepare,
            self.session,
            drawn,
            concurrency_id="select",
            show_progress="hidden",
            trigger_mode="always_last",
        )
        on(page.frame.select, self.click, [page.click_means], drawn)
        on(page.undo.click, self.undo, [], drawn)
        on(page.clear.click, self.clear, [], drawn)
        on(page.words.submit, self.type_words, [page.words], drawn)
        on(page.words.blur, self.type_words, [page.words], drawn)
        modes = [page.preset, page.form["invert"], page.colour, page.decal]
        for mode in modes:
            on(mode.change, self.set_modes, modes, drawn)
        on(page.references.change, self.load_references, [page.references], loaded_references)
        on(page.which_reference.input, self.show_reference, [page.which_reference], drawn_reference)
        on(page.reference.select, self.click_reference, [page.reference_click_means], drawn_reference)
        on(page.undo_reference.click, self.undo_reference, [], drawn_reference)

    def upload_file(self, session: Session, file: str | None) -> Iterator[Updates]:
        yield from self._load(
            session, lambda: Source.open(receive([session.own_copy(file)], session.folder)) if file else None
        )

    def upload_folder(self, session: Session, files: list[str]) -> Iterator[Updates]:
        yield {self.page.source: None}
        yield from self._load(session, lambda: Source.open(receive(list(map(Path, files)), session.folder)))

    def reopen(self, session: Session, as_scene: bool) -> Iterator[Updates]:
        source = session.source
        yield from self._load(session, lambda: source and Source.open(source.path, as_scene))

    def load_example(self, session: Session) -> Iterator[Updates]:
        try:
            clip, reference = (shutil.copy(path, session.folder) for path in (demo_clip(), demo_reference()))
        except VisCtrlError as error:
            yield {self.page.source_fault: fault(error)}
            return

        def with_clicks() -> Source:
            source = Source.open(Path(clip))
            source.index = BUNNY["at"]
            source.clicks[source.index] = [("point", x, y) for x, y in BUNNY_CLICKS]
            return source

        yield {self.page.source: clip, self.page.references: [reference]}
        yield from self._load(session, with_clicks)
        yield {self.page.status: note(*CREDITS.splitlines())}

    def _load(self, session: Session, open_source: Callable[[], Source | None]) -> Iterator[Updates]:
        page = self.page
        session.source = None
        yield page.no_results() | {page.source_tools: gr.update(visible=False), page.source_fault: note("Opening…")}
        try:
            source = session.source = open_source()
        except Exception as error:
            yield {page.source_fault: fault(error)}
            return
        if source is None:
            yield {page.source_fault: ""}
            return
        last = len(source.views) - 1
        yield self._drawn(session, with_mask=False) | {
            page.source_tools: gr.update(visible=True),
            page.scrubber: gr.update(
                value=source.index, maximum=max(1, last), visible=last > 0, label=source.unit.title()
            ),
            page.words: "",
            page.as_scene: gr.update(value=source.kind == "scene", visible=source.could_be_either),
        }
        yield self.prepare(session)

    def scrub(self, session: Session, index: float | None) -> Updates:
        if source := session.source:
            source.index = min(max(int(index or 0), 0), len(source.views) - 1)
        return self._drawn(session, with_mask=False)

    def prepare(self, session: Session) -> Updates:
        if source := session.source:
            session.prepare_for_clicks(source.views.frame(source.index))
        return self._drawn(session)

    def click(self, session: Session, kind: str, event: gr.SelectData) -> Updates:
        if source := session.source:
            x, y = pixel_at(source.views.frame(source.index), event.index)
            clicks = source.clicks.setdefault(source.index, [])
            if kind == "exclude" and not source.selected:
                return {self.page.source_fault: fault(_SELECT_FIRST)}
            if kind in OF_THE_ANCHOR and source.index != source.anchor:
                return {self.page.source_fault: fault(source.off_the_anchor("Go there first"))}
            clicks.append((kind, x, y))
        return self._drawn(session)

    def undo(self, session: Session) -> Updates:
        if source := session.source:
            del source.clicks.get(source.index, [])[-1:]
        return self._drawn(session)

    def clear(self, session: Session) -> Updates:
        if source := session.source:
            source.clicks.clear()
        return self._drawn(session)

    def type_words(self, session: Session, words: str) -> Updates:
        if source := session.source:
            source.set_words(words)
        return self._drawn(session)

    def set_modes(self, session: Session, preset: str, inverted: bool, colour: str, decal: str | None) -> Updates:
        session.by_words = Settings(preset=preset).spec.traits.finds_subject and not colour.strip()
        session.inverted, session.has_decal = inverted, bool(decal)
        return self._drawn(session)

    def _drawn(self, session: Session, with_mask: bool = True) -> Updates:
        page, source = self.page, session.source
        if source is None:
            return {page.frame: None}
        frame = mask = kept = None
        try:
            frame = source.views.frame(source.index)
            mask = session.mask(source) if with_mask else None
            kept = session.kept(source) if with_mask else None
            texts = {page.frame_note: note(_advice(session, source, with_mask)), page.source_fault: ""}
        except Exception as error:
            texts = {page.frame_note: "", page.source_fault: fault(error)}
        clicks = source.clicks.get(source.index, [])
        return texts | {page.frame: None if frame is None else shown(frame, mask, clicks, kept)}

    def load_references(self, session: Session, files: list[str] | None) -> Iterator[Updates]:
        page = self.page
        try:
            session.set_references([session.own_copy(file) for file in files or ()])
        except Exception as error:
            yield {page.reference_tools: gr.update(visible=False), page.reference_fault: fault(error)}
            return
        names = [(reference.path.name, number) for number, reference in enumerate(session.references)]
        yield {
            page.reference_tools: gr.update(visible=bool(names)),
            page.which_reference: gr.update(choices=names, value=0 if names else None, visible=len(names) > 1),
            page.reference_fault: "",
        }
        if names:
            yield from self.show_reference(session, 0)

    def show_reference(self, session: Session, number: int) -> Iterator[Updates]:
        session.shown_reference = number
        frame = session.references[number].frame
        yield {self.page.reference: shown(frame, None, []), self.page.reference_note: note("Looking for the subject…")}
        session.prepare_for_clicks(frame)
        yield self._drawn_reference(session)

    def click_reference(self, session: Session, kind: str, event: gr.SelectData) -> Updates:
        reference = session.references[session.shown_reference]
        if kind == "exclude" and not reference.clicks:
            return {self.page.reference_fault: fault(_SELECT_FIRST)}
        reference.clicks.append((kind, *pixel_at(reference.frame, event.index)))
        return self._drawn_reference(session)

    def undo_reference(self, session: Session) -> Updates:
        del session.references[session.shown_reference].clicks[-1:]
        return self._drawn_reference(session)

    def _drawn_reference(self, session: Session) -> Updates:
        page, reference = self.page, session.references[session.shown_reference]
        try:
            picture = shown(reference.frame, reference.mask(session.run), reference.clicks)
        except Exception as error:
            return {page.reference_note: "", page.reference_fault: fault(error)}
        advice = "The look comes from the marked area. If that is wrong, click the subject."
        return {page.reference: picture, page.reference_note: note(advice), page.reference_fault: ""}


_SELECT_FIRST = VisCtrlError("Click the subject first, then what to exclude.")


def _advice(session: Session, source: Source, mask_is_shown: bool) -> str:
    selected = source.selected
    if selected and source.index not in selected:
        places = ", ".join(map(str, selected))
        return f"The subject is followed here from {source.unit} {places}. If a run has a part wrong, click that."
    if not mask_is_shown:
        return "Following the subject and its corrections…" if len(selected) > 1 else "Looking for the subject…"
    if len(source.places("corner", source.index)) % 4:
        return "Click the plane's four corners, clockwise from its top left."
    if session.inverted:
        return "Inverted: the marked area will be edited. Click the subject that should stay as it is."
    if not selected and session.has_decal:
        return "The decal needs only its four corners. To keep it to one subject, click that too."
    if not selected and session.by_words:
        return "Your words decide what changes. To keep the edit to one subject, click it."
    if not selected:
        return "The marked area is the most prominent subject. To edit something else, click it."
    return "The marked area will be edited. Click any part that is missing."
