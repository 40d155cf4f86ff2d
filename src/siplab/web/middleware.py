"""Request validation that precedes routing, security headers and the conversion of exceptions to responses."""

from collections.abc import Awaitable, Callable

from fastapi import FastAPI, HTTPException, Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from siplab.errors import InputError, format_error_message
from siplab.runtime.progress import logger
from siplab.web.job_store import format_public_error
from siplab.web.limits import ServerLimits
from siplab.web.mail import LOOPBACK_HOSTS

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def require_content_type(expected_type: str) -> params.Depends:
    """Return a route dependency that rejects a Content-Type other than `expected_type`, which prevents CSRF."""

    async def check_content_type(request: Request) -> None:
        actual_type = request.headers.get("content-type", "")
        if not actual_type.startswith(expected_type):
            raise HTTPException(
                415, f"Expected Content-Type '{expected_type}', got {actual_type!r}. See /docs for an example."
            )

    return params.Depends(check_content_type)


def add_request_middleware(app: FastAPI, limits: ServerLimits, loopback_only: bool) -> None:
    """Add security headers to the responses of `app`, and reject an oversized request before its body is read.

    If `loopback_only` is true, the Host header must name a loopback host, which prevents DNS rebinding.
    """

    @app.middleware("http")
    async def process_request(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _validate_headers(request, limits, loopback_only)
        if response is None:
            response = await call_next(request)
        response.headers.update(_SECURITY_HEADERS)
        return response


def add_exception_handlers(app: FastAPI) -> None:
    """Convert the input errors and I/O errors of the routes of `app` to JSON error responses."""

    @app.exception_handler(InputError)
    def handle_input_error(request: Request, error: InputError) -> Response:
        return _build_error_response(422, str(error))

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        first_error = error.errors()[0]
        location = first_error["loc"]
        if location[0] == "body":
            return _build_error_response(422, 'Invalid request body: expected a JSON object such as {"fasta": "..."}.')
        return _build_error_response(422, f"{location[-1]}: {first_error['msg']}.")

    @app.exception_handler(OSError)
    def handle_os_error(request: Request, error: OSError) -> Response:
        logger.error("A %s request failed with an I/O error. %s", request.method, format_error_message(error))
        return _build_error_response(503, format_public_error(error))


def _validate_headers(request: Request, limits: ServerLimits, loopback_only: bool) -> Response | None:
    """Return an error response if the Host or Content-Length of `request` is invalid, or else None."""
    hostname = request.url.hostname
    if loopback_only and hostname not in LOOPBACK_HOSTS:
        message = f"Expected the host 'localhost', got {hostname!r}. To allow it, start the server with --public-url."
        return _build_error_response(400, message)
    if request.method != "POST":
        return None
    content_length = request.headers.get("content-length", "")
    if not content_length.isdigit() or "transfer-encoding" in request.headers:
        return _build_error_response(411, "A POST request requires a Content-Length header and no Transfer-Encoding.")
    if int(content_length) > limits.max_job_bytes:
        return _build_error_response(413, limits.size_error_message)
    return None


def _build_error_response(status_code: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message}, status_code)
