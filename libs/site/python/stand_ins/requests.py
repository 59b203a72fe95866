"""Stands in for the plain calls of Requests on a host that lacks it. Salt brings it along."""

import base64
import json as jsonlib
import sys
import urllib.error
import urllib.request
from collections import namedtuple
from functools import partial
from http.client import HTTPException
from typing import Any, Mapping, Optional, Tuple
from urllib.parse import urlencode

# requests.auth and requests.exceptions are this module too.
auth = exceptions = sys.modules["requests.auth"] = sys.modules["requests.exceptions"] = sys.modules[__name__]

HTTPBasicAuth = namedtuple("HTTPBasicAuth", "username password")


class RequestException(OSError):
    response: Optional["Response"] = None


class ConnectionError(RequestException):
    pass


class HTTPError(RequestException):
    pass


class Timeout(RequestException):
    pass


class Response:
    def __init__(self, answer: Any) -> None:
        self.status_code: int = answer.code
        self.reason: str = answer.reason
        self.url: str = answer.geturl()
        self.headers = answer.headers
        self.content: bytes = answer.read()
        self.ok = self.status_code < 400

    def __bool__(self) -> bool:
        return self.ok

    @property
    def text(self) -> str:
        return self.content.decode(self.headers.get_content_charset("utf-8"), "replace")

    def json(self, **options: Any) -> Any:
        return jsonlib.loads(self.content, **options)

    def raise_for_status(self) -> None:
        if not self.ok:
            error = HTTPError(f"{self.status_code} {self.reason}")
            error.response = self
            raise error


def request(
    method: str,
    url: str,
    params: Optional[Mapping[str, Any]] = None,
    data: Any = None,
    json: Any = None,
    headers: Optional[Mapping[str, str]] = None,
    auth: Optional[Tuple[str, str]] = None,
    timeout: Optional[float] = None,
    **others: Any,
) -> Response:
    if others:
        raise _needs_requests(f"The option {next(iter(others))}")
    if params:
        url += ("&" if "?" in url else "?") + _form(params)
    sent = {}
    if json is not None and not data:
        data, sent = jsonlib.dumps(json), {"Content-Type": "application/json"}
    body = _form(data) if isinstance(data, Mapping) else data
    body = body.encode() if isinstance(body, str) else body
    outgoing = urllib.request.Request(url, body, method=method.upper())
    if auth:
        sent["Authorization"] = "Basic " + base64.b64encode(":".join(auth).encode()).decode()
    for name, value in {**sent, **(headers or {})}.items():
        # A redirection may lead to another host.
        add = outgoing.add_unredirected_header if name.lower() == "authorization" else outgoing.add_header
        add(name, value)
    try:
        with urllib.request.urlopen(outgoing, timeout=timeout) as answer:
            return Response(answer)
    except urllib.error.HTTPError as answer:
        return Response(answer)
    except (OSError, HTTPException) as error:
        raise (Timeout if "timed out" in str(error) else ConnectionError)(error) from None


def _form(fields: Mapping[str, Any]) -> str:
    return urlencode({name: value for name, value in fields.items() if value is not None}, doseq=True)


def _needs_requests(what: str) -> ImportError:
    return ImportError(f"{what} needs Requests. Install python3-requests on this host.")


get, head, delete = (partial(request, method) for method in ("GET", "HEAD", "DELETE"))


def _with_body(method: str, url: str, data: Any = None, **options: Any) -> Response:
    return request(method, url, data=data, **options)


post, put, patch = (partial(_with_body, method) for method in ("POST", "PUT", "PATCH"))


def __getattr__(name: str) -> Any:
    raise AttributeError(name) if name.startswith("__") else _needs_requests(f"requests.{name}")
