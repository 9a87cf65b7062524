"""Serves the live page, and tells browsers what it may load."""

import re
from functools import partial
from importlib.resources import files
from pathlib import Path

from aiohttp import web

from whenwhere.errors import UserError

_STATIC = Path(__file__).with_name("static")
_LEAFLET = Path(str(files("js_lib_leaflet")), "static", "js_lib_leaflet")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_TILE_URL = re.compile(r"(https?://[A-Za-z0-9.-]+(?::[0-9]+)?)/(?=.*\{z\})(?=.*\{x\})(?=.*\{y\})\S+")


def browser_rules(tile_url: str | None) -> dict[str, str]:
    """The headers of every answer."""
    # Leaflet cancels a tile by giving it an empty picture.
    images = f"'self' data: {_tile_origin(tile_url)}" if tile_url else "'self'"
    return {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
        ),
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",
        "Cache-Control": "no-store",
    }


def _tile_origin(tile_url: str) -> str:
    if match := _TILE_URL.fullmatch(tile_url):
        return match[1]
    raise UserError("--tile-url (WHENWHERE_TILE_URL) must name one host, as in https://host/{z}/{x}/{y}.png")


def page_routes() -> list[web.RouteDef]:
    async def file(body: bytes, content_type: str, _: web.Request) -> web.Response:
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    return [
        web.get("/" + path.name.removesuffix("index.html"), partial(file, path.read_bytes(), _TYPES[path.suffix]))
        for path in [*_STATIC.iterdir(), _LEAFLET / "leaflet-src.esm.js", _LEAFLET / "leaflet.css"]
        if path.suffix in _TYPES
    ]
