"""Who may read personal data."""

from hmac import compare_digest
from ipaddress import ip_address

from aiohttp import web

from whenwhere.settings import WebSettings
from whenwhere.web.errors import Refusal


def is_loopback(host: str) -> bool:
    """
    >>> [is_loopback(host) for host in ("localhost", "::1", "127.0.0.1", "0.0.0.0", "127.0.0.1.example")]
    [True, True, True, False, False]
    """
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    def __init__(self, settings: WebSettings, bound_to: str) -> None:
        self._token = settings.web_token.get_secret_value().encode() if settings.web_token else b""
        self._own_name = settings.web_host.lower()
        self.closed = not self._token and not is_loopback(bound_to)

    def check(self, request: web.Request) -> None:
        headers = request.headers
        # Browsers send no Origin with a page's GET to its own origin.
        if "Origin" in headers or headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin"):
            raise Refusal(403, "Pages on other origins may not read this API.")
        if self.closed:
            raise Refusal(403, "Beyond loopback, no personal data is served until WHENWHERE_WEB_TOKEN is set.")
        if self._token:
            scheme, _, given = headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(given.encode(errors="replace"), self._token):
                raise Refusal(401, "Send this worker's WHENWHERE_WEB_TOKEN as `Authorization: Bearer TOKEN`.")
        elif not self._names_this_machine(request):
            # A site can point its own name at 127.0.0.1 (DNS rebinding), but its pages then send that name.
            raise Refusal(403, "Without a token, the API answers only to localhost or a loopback address.")

    def _names_this_machine(self, request: web.Request) -> bool:
        try:
            host = request.url.host or ""
        except ValueError:
            return False
        return is_loopback(host) or host == self._own_name
