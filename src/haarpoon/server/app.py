"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from haarpoon import __version__
from haarpoon.errors import HaarpoonError
from haarpoon.report.records import record
from haarpoon.server import api, page, review
from haarpoon.server.answers import Problem, json_answer, refusal
from haarpoon.server.door import Door
from haarpoon.server.metrics import Metrics
from haarpoon.server.served import ServedIndex
from haarpoon.server.service import Service
from haarpoon.server.settings import Settings


@dataclass(frozen=True, slots=True)
class Health:
    status: str
    pictures: int


def create_app(
    index: ServedIndex, settings: Settings | None = None, *, processes: bool = False
) -> FastAPI:
    """Serve an index, which the caller closes after the application has shut down.

    `processes` lets searches spread over more processes.
    """
    service = Service(index, settings or Settings(), processes)
    metrics = Metrics(lambda: len(index), service.lanes)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await service.close()

    async def refuse(request: Request, error: Exception) -> Response:
        return refusal(error, iqdb=service.settings.iqdb)

    app = FastAPI(
        title="haarpoon",
        description="If the server has a token, send `Authorization: Bearer TOKEN`.",
        version=__version__,
        lifespan=lifespan,
        responses={"4XX": {"model": Problem}},
        exception_handlers=dict.fromkeys(
            (HaarpoonError, HTTPException, RequestValidationError, Exception), refuse
        ),
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        # The documentation pages would load scripts from outside.
        docs_url=None,
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(Door, settings=service.settings, metrics=metrics)
    if service.settings.iqdb:
        from haarpoon.server import iqdb

        app.include_router(iqdb.routes(service))
    for routes in api.routes, review.routes, page.routes:
        app.include_router(routes(service))
    app.include_router(_monitoring(service, metrics))
    return app


def _monitoring(service: Service, metrics: Metrics) -> APIRouter:
    """These run on the framework's threads, so they answer even when every queue is full."""
    router = APIRouter()

    @router.get("/health", response_model=Health)
    def get_health() -> Response:
        service.index.require_identity(service.index.identity)
        return json_answer(record(Health("ok", len(service.index))))

    @router.get("/metrics", response_class=Response)
    def get_metrics() -> Response:
        """Give metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router
