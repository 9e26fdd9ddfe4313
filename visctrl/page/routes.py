"""The page's addresses. A request that the user can mend is answered with 422 and the words to show."""

import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import Field, TypeAdapter, ValidationError
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from editors.patch.settings import PatchSettings
from editors.settings import Schema
from multiview.settings import MOST_REFERENCES, PRESET_FOR_WORDS, Settings, explain
from scenes.media.io import open_photo
from scenes.media.pictures import MediaFiles
from visctrl.examples.media import BUNNY, BUNNY_CLICKS, CREDITS, demo_clip, demo_reference
from visctrl.page.inputs.draft import DIALS, Draft, Id, Mark, Opening, places
from visctrl.page.inputs.uploads import MAX_UPLOAD_BYTES
from visctrl.page.showing.orbit import Viewpoint, seen_from
from visctrl.page.showing.pictures import as_jpeg
from visctrl.page.showing.wording import fault_of
from visctrl.page.work.bench import Bench
from visctrl.page.work.jobs import Jobs, Order
from visctrl.page.work.results import Results
from visctrl.page.work.tabs import Tabs
from visctrl.scene import SplatFormat

STATIC = Path(__file__).parent / "static"
_BUNNY_SIZE = 1280, 720
_UNCHANGING = {"Cache-Control": "private, max-age=3600"}


class Question(Schema):
    tab: Id
    draft: Draft
    reference: int = Field(default=0, ge=0)
    previews: list[Id] = Field(default_factory=list)


class Arrival(Schema):
    id: Id
    role: Literal["source", "picture", "mask"]
    is_example: bool = False


class Aiming(Schema):
    source: Opening
    mark: Mark


class Routes:
    def __init__(self, bench: Bench, results: Results) -> None:
        self._bench, self._results = bench, results
        self._jobs, self._tabs = Jobs(bench, results), Tabs(bench)

    def all(self) -> list[BaseRoute]:
        def route(path: str, handler: Callable[..., Any], body: type[Schema] | None = None) -> Route:
            async def endpoint(request: Request) -> Any:
                given = body.model_validate_json(await request.body()) if body else request
                return await run_in_threadpool(handler, given)

            return Route(path, self._answering(endpoint), methods=["POST" if body else "GET"])

        return [
            route("/", lambda _: FileResponse(STATIC / "index.html")),
            route("/setup", self.setup),
            route("/answer", self.answer, Question),
            route("/jobs", self._jobs.start, Order),
            route("/arrivals", self.arrive, Arrival),
            route("/aim", self.aim, Aiming),
            route("/views", self.view),
            route("/results/{name}/{part}", self.result),
            Route("/jobs/{id}", self._answering(self.cancel), methods=["DELETE"]),
            Route("/uploads", self._answering(self.receive), methods=["PUT"]),
            Mount("/pictures", StaticFiles(directory=self._bench.pictures)),
            Mount("/static", StaticFiles(directory=STATIC)),
        ]

    def _answering(self, endpoint: Callable[[Request], Awaitable[Any]]) -> Callable[[Request], Awaitable[Response]]:
        async def answering(request: Request) -> Response:
            try:
                answer = await endpoint(request)
            except HTTPException:
                raise
            except ClientDisconnect:
                return Response(status_code=400)
            except ValidationError as error:
                return JSONResponse({"fault": explain(error, Draft)}, 422)
            except Exception as error:
                return JSONResponse({"fault": self._bench.wording.reworded(fault_of(error))}, 422)
            return answer if isinstance(answer, Response) else JSONResponse(answer or {})

        return answering

    def setup(self, _: Request) -> dict[str, Any]:
        """What never changes while the server runs."""
        presets, (width, height) = self._bench.presets, _BUNNY_SIZE
        fields = Settings.model_fields | {f"patch.{name}": field for name, field in PatchSettings.model_fields.items()}
        clicks = [
            Mark(kind="point", view=BUNNY["at"], x=(x + 0.5) / width, y=(y + 0.5) / height) for x, y in BUNNY_CLICKS
        ]
        return {
            "presets": [
                {"name": name, "about": presets.about(name), "accepts": settings.spec.accepts}
                for name, settings in presets.settings.items()
            ],
            "preset_for_words": PRESET_FOR_WORDS,
            "about": {name: fields[name].description for name in DIALS},
            "transfers": get_args(fields["transfer"].annotation),
            "splat_formats": get_args(SplatFormat),
            "most": {"bytes": MAX_UPLOAD_BYTES, "references": MOST_REFERENCES},
            "folder": str(self._results.folder),
            "example": {"view": BUNNY["at"], "marks": [mark.model_dump() for mark in clicks], "credits": CREDITS},
        }

    def answer(self, question: Question) -> dict[str, Any]:
        answer = self._tabs.answer(question.tab, question.draft, question.reference)
        return answer | {"jobs": self._jobs.cards(question.previews)}

    async def cancel(self, request: Request) -> None:
        self._jobs.cancel(request.path_params["id"])

    async def receive(self, request: Request) -> None:
        upload, size = TypeAdapter(Id).validate_python(request.query_params["id"]), request.headers["content-length"]
        await self._bench.uploads.receive(upload, request.query_params["name"], int(size), request.stream())

    def arrive(self, arrival: Arrival) -> dict[str, str]:
        """All of an upload's files are there. It is read once now, so that a bad one is refused by itself."""
        bench, files = self._bench, MediaFiles()
        if arrival.is_example and arrival.id not in bench.uploads:
            shipped = demo_clip() if arrival.role == "source" else demo_reference()
            shutil.copyfile(shipped, bench.uploads.place(arrival.id, shipped.name))
        checks: dict[str, Callable[[Path], object]] = {
            "source": lambda path: bench.open(path, Opening(id=arrival.id)),
            "picture": files.picture,
            "mask": lambda path: files.has_one_per_view(path) or files.mask(path),
        }
        bench.uploads.finish(arrival.id, checks[arrival.role])
        path = bench.uploads[arrival.id]
        shown = {"picture": bench.show(as_jpeg(open_photo(path).frame(0)))} if arrival.role == "picture" else {}
        return bench.files.setdefault(arrival.id, {"name": path.name, **shown})

    def aim(self, aiming: Aiming) -> dict[str, Any]:
        source, mark = self._bench.source(aiming.source), aiming.mark
        (pixel,) = places([mark], mark.kind, source.views.size(mark.view))
        return {"look_at": source.point_at(mark.view, pixel)}

    def view(self, request: Request) -> Response:
        source = self._bench.source(Opening.model_validate_json(request.query_params["source"]))
        frame = source.views.frame(int(request.query_params["view"]))
        return Response(as_jpeg(frame, source.pixel_shape), headers=_UNCHANGING, media_type="image/jpeg")

    def result(self, request: Request) -> Response:
        name, part = request.path_params["name"], request.path_params["part"]
        if name not in self._results:
            raise HTTPException(404)
        path, aside = self._results.folder / name, self._results.aside(name)
        if part in ("before", "after", "thumbnail"):
            return FileResponse(aside / f"{part}.jpg")
        if part == "orbit":
            viewpoint = Viewpoint.model_validate(
                {key: value for key, value in request.query_params.items() if key != "token"}
            )
            return Response(as_jpeg(seen_from(path, viewpoint), longest=viewpoint.side), media_type="image/jpeg")
        if part == "film":
            path = path / "before_after.mp4" if path.is_dir() else path
            # However the user saves what the player shows, they get the result and not its stand-in.
            is_played = request.headers.get("sec-fetch-dest", "video") == "video"
            shown = aside / "stand-in.mp4" if is_played and (aside / "stand-in.mp4").exists() else path
            return FileResponse(shown, headers={"Cache-Control": "no-store"}, filename=path.name)
        if path.is_dir():
            packed = Path(tempfile.mkdtemp(dir=self._bench.uploads.folder), name)
            path = Path(shutil.make_archive(str(packed), "zip", path.parent, name))
            return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, path.parent))
        return FileResponse(path, filename=name)
