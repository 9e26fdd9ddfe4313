"""The `python` and `page` rows of benchmarks.interfaces, each of which it runs in a process of its own."""

import json
import os
import re
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import visctrl

CLICKS = (0.5, 0.5), (0.45, 0.55), (0.55, 0.45), (0.45, 0.45), (0.55, 0.55)
"""As shares of the subject's box."""
DIALS = {"Exposure": 0.5, "Strength": 0.8, "Size": 1.5, "Angle": 30, "Feather": 4}
"""Each is timed from its move to the redrawn preview."""


def second_call(function: str, paths: list[str], values: dict[str, Any], scratch: Path) -> dict[str, Any]:
    options = values if function == "evaluate" else values | {"overwrite": True}
    for call in ("first", "second"):
        os.environ["VISCTRL_CACHE"] = str(scratch / call)
        began = time.perf_counter()
        result = getattr(visctrl, function)(*paths, **options)
    seconds = time.perf_counter() - began
    return (result.as_json() if function == "evaluate" else result) | {"timed_seconds": seconds}


def through_the_page(function: str, paths: list[str], values: dict[str, Any], scratch: Path) -> dict[str, Any]:
    """Times are from the click in Chromium to the change on its screen."""
    from playwright.sync_api import expect, sync_playwright

    from scenes.media.io import open_clip, open_photo
    from tests.miniature import MODEL
    from tests.visctrl.page.tab import CHROMIUM_ARGUMENTS, Tab
    from visctrl import api
    from visctrl.page import serving

    os.environ["VISCTRL_CACHE"] = str(scratch)
    edit, reports = getattr(api, function), []
    setattr(api, function, lambda *given, **named: reports.append(edit(*given, **named)) or reports[-1])
    source, references = Path(paths[0]).resolve(), [Path(each).resolve() for each in values["reference"]]
    size, (x0, y0, x1, y1) = (open_photo if function == "edit_image" else open_clip)(source).size(0), values["box"]
    expect.set_options(timeout=3_600_000)

    def timed(act: Callable[[], object], where: str, ending: str) -> float:
        began = time.perf_counter()
        act()
        tab.ends_with(where, ending)
        return time.perf_counter() - began

    with chdir(scratch), serving(None, {"model": str(MODEL)}) as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_ARGUMENTS)
        tab = Tab(browser.new_page(), address)
        tab.page.set_default_timeout(900_000)
        tab.load(source, *references)
        tab.settle("used")
        if values.get("at"):
            tab.scrub_to(values["at"])
        clicks = [tab.click("frame", (x0 + x * (x1 - x0), y0 + y * (y1 - y0)), size) for x, y in CLICKS]
        times = {"median click": statistics.median(clicks), "slowest click": max(clicks)}
        times["preview"] = timed(tab["preview"].click, "viewed-name", "Preview of")
        tab.more_settings()
        for dial, value in DIALS.items():
            name, spent = dial.lower(), time.process_time()
            times[name] = timed(partial(tab.dial, dial, value), "viewed-inputs", f"{name} {value}")
            times[f"{name} CPU"] = time.process_time() - spent
        for dial in DIALS:
            tab.dial(dial, "")
        expect(tab["viewed-inputs"]).to_have_text(re.compile(r"clicks( from frame \d+)?$"))
        seconds = timed(tab["run"].click, "status", "Done in")
    return reports[-1] | {"timed_seconds": seconds, "page": times}


if __name__ == "__main__":
    interface, job, folder = sys.argv[1:]
    report = {"python": second_call, "page": through_the_page}[interface](*json.loads(job), Path(folder))
    Path(folder, "report.json").write_text(json.dumps(report))
