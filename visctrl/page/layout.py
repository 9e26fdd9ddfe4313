"""The page's components and where they sit."""

import re
from collections.abc import Mapping
from typing import Any, get_args

import gradio as gr

from editors.patch.settings import PatchSettings
from multiview.settings import Settings
from multiview.settings.values import as_hex

CSS = """
.clickable img, .clickable button { cursor: crosshair; }
.block:has(> .html-container):not(:has(p)) { display: none; }
.html-container { padding: 0 !important; }
#orbit [data-testid=model3d-download-link] { display: none; }
.note { margin: 0; }
.fault { margin: 0; padding: 8px 12px; border-radius: 6px; background: var(--error-background-fill);
         border: 1px solid var(--error-border-color); color: var(--error-text-color); overflow-wrap: anywhere; }
progress { width: 100%; accent-color: var(--color-accent); }
"""

SCROLL_TO_RESULT = """() => {
    setTimeout(() => document.getElementById("last-step").scrollIntoView({behavior: "smooth"}), 300);
}"""

PRESET_LABELS = {
    "light": "light: quick, on any laptop",
    "visctrl": "visctrl: diffusion, wants a GPU",
    "paper": "paper: as published, slow",
    "victoria": "victoria: an edit in words",
}


class Layout:
    """Make it inside a `gr.Blocks`."""

    def __init__(self, base: Mapping[str, Any]) -> None:
        gr.Markdown(
            "# visctrl\nGive a subject the look of a reference photo. Everything stays on this computer. "
            "Edit a real person only with their consent."
        )
        with gr.Row():
            with gr.Column(scale=3):
                self._source()
            with gr.Column(scale=2):
                self._look()
        self._controls(base)
        self._results()

    def _source(self) -> None:
        gr.Markdown("### 1. What to edit")
        self.source = gr.File(
            label="A photo, a clip, or a capture (folder, zip or splat file)", height=150, elem_id="source"
        )
        with gr.Row():
            self.folder = gr.UploadButton("Choose a folder", file_count="directory", size="sm", elem_id="folder")
            self.example = gr.Button("Try the example", size="sm", interactive=False)
        with gr.Column(visible=False) as self.source_tools:
            self.frame = _clickable("frame")
            self.frame_note = gr.HTML(elem_id="frame-note", padding=False)
            self.scrubber = gr.Slider(0, 1, step=1, label="Frame", elem_id="scrubber")
            with gr.Row(equal_height=True):
                self.click_means = _click_means("frame-click", ("Keep this", "keep"), ("Corner", "corner"))
                self.undo = gr.Button("Undo click", size="sm", elem_id="undo")
                self.clear = gr.Button("Clear all clicks", size="sm")
            self.words = gr.Textbox(label="Or type what to select, and press Enter", placeholder="dog")
            self.as_scene = gr.Checkbox(label="This is a walk around a still scene: edit it in 3D")
        self.source_fault = gr.HTML(elem_id="source-fault", padding=False)

    def _look(self) -> None:
        gr.Markdown("### 2. What it should look like")
        self.references = gr.File(
            label="One or more reference photos", file_count="multiple", height=150, elem_id="references"
        )
        with gr.Column(visible=False) as self.reference_tools:
            self.which_reference = gr.Radio([], label="Reference shown", visible=False)
            self.reference = _clickable("reference")
            self.reference_note = gr.HTML(elem_id="reference-note", padding=False)
            with gr.Row(equal_height=True):
                self.reference_click_means = _click_means("reference-click")
                self.undo_reference = gr.Button("Undo click", size="sm")
        self.reference_fault = gr.HTML(elem_id="reference-fault", padding=False)
        with gr.Row():
            self.picker = gr.ColorPicker("#005AC8", label="Pick", scale=0, min_width=80, elem_id="picker")
            self.colour = gr.Textbox(label="Or a colour", placeholder="navy", scale=2, min_width=120, elem_id="colour")
            self.edit_prompt = gr.Textbox(
                label="Or describe the edit", placeholder="a white rabbit", scale=3, min_width=170
            )
        label = "Or a decal: choose Corner, and click its four corners clockwise from its top left"
        self.decal = gr.File(label=label, height=90, elem_id="decal")
        # A picker can't be empty, so the text beside it is what counts.
        self.picker.change(_as_text, self.picker, self.colour, show_progress="hidden", trigger_mode="always_last")

    def _controls(self, base: Mapping[str, Any]) -> None:
        gr.Markdown("### 3. Preview, then run", elem_id="last-step")
        start = Settings(**{"preset": "light", **base})
        self.presets = PRESET_LABELS | {start.preset: PRESET_LABELS.get(start.preset, start.preset)}
        with gr.Row():
            choices = [(label, name) for name, label in self.presets.items()]
            self.preset = gr.Radio(choices, value=start.preset, label="Preset", scale=3, elem_id="preset")
            strength = gr.Slider(0, 1, start.strength, step=0.05, label="Strength", scale=2)
        self.preset_note = gr.HTML(elem_id="preset-note", padding=False)
        self.form = {
            "preset": self.preset,
            "strength": strength,
            "edit_prompt": self.edit_prompt,
            "colour": self.colour,
            "decal": self.decal,
        }
        with gr.Accordion("More settings", open=False):
            with gr.Row():
                self.form |= {
                    "invert": gr.Checkbox(start.invert, label="Invert", info=_about("invert")),
                    "grow": gr.Number(start.grow, label="Grow", info=_about("grow"), precision=0),
                    "feather": gr.Number(start.feather, label="Feather", info=_about("feather")),
                    "prompt": gr.Textbox(start.prompt, label="Prompt", info=_about("prompt")),
                }
            with gr.Row():
                transfers = get_args(Settings.model_fields["transfer"].annotation)
                size = PatchSettings.model_fields["scale"].description
                self.form |= {
                    "transfer": gr.Dropdown(transfers, value=start.transfer, label="Transfer", info=_about("transfer")),
                    "patch.scale": gr.Number(start.patch.scale, label="Size", info=size, step=0.1),
                    "angle": gr.Number(start.angle, label="Angle", info=_about("angle"), step=15),
                    "exposure": gr.Number(start.exposure, label="Exposure", info=_about("exposure"), step=0.25),
                }
        with gr.Row():
            self.preview_button = gr.Button("Preview one frame", interactive=False)
            self.run_button = gr.Button("Run", variant="primary", interactive=False)
            self.cancel_button = gr.Button("Cancel", variant="stop", interactive=False)
        self.status = gr.HTML(elem_id="status", padding=False)

    def _results(self) -> None:
        self.comparison = gr.ImageSlider(
            label="Before and after: drag the handle",
            format="png",
            interactive=False,
            visible=False,
            elem_id="comparison",
        )
        with gr.Row():
            self.film = gr.Video(
                label="Result", interactive=False, visible=False, loop=True, height=480, elem_id="film"
            )
            self.orbit = gr.Model3D(
                label="Drag to orbit", interactive=False, visible=False, height=480, elem_id="orbit"
            )
        self.download = gr.DownloadButton("Download the result", variant="primary", visible=False, elem_id="download")
        self.command = gr.Textbox(
            label="The same edit on the command line",
            info="It names this page's copies of your files, which last as long as the page does.",
            interactive=False,
            visible=False,
            buttons=["copy"],
            lines=2,
            max_lines=8,
            elem_id="command",
        )
        self.results = [self.status, self.comparison, self.film, self.orbit, self.download, self.command]

    def no_results(self) -> dict[Any, Any]:
        """Updates that hide the last edit."""
        return {component: gr.update(value=None, visible=False) for component in self.results} | {self.status: ""}


def _clickable(name: str) -> gr.Image:
    return gr.Image(
        format="jpeg",
        show_label=False,
        interactive=False,
        buttons=[],
        height=400,
        elem_id=name,
        elem_classes="clickable",
    )


def _click_means(name: str, *more: tuple[str, str]) -> gr.Radio:
    choices = [("Click to select", "point"), ("Click to exclude", "exclude"), *more]
    return gr.Radio(choices, value="point", container=False, scale=3, min_width=320, elem_id=name)


def _as_text(picked: str) -> str | None:
    """Gradio gives hex, or rgba() with fractions."""
    is_rgb = picked.startswith("rgb")
    return as_hex([round(float(each)) for each in re.findall(r"[\d.]+", picked)[:3]]) if is_rgb else picked


def _about(setting: str) -> str | None:
    return Settings.model_fields[setting].description
