"""The bytes of a call's body, unzipped and within a limit."""

import zlib
from codecs import BOM_UTF8
from wsgiref.types import WSGIEnvironment

from werkzeug.exceptions import BadRequest, RequestEntityTooLarge, UnsupportedMediaType
from werkzeug.wsgi import get_content_length

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


def read_body(environ: WSGIEnvironment, max_bytes: int) -> bytes:
    """The limit holds both as sent and once unzipped."""
    encoding = environ.get("HTTP_CONTENT_ENCODING", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip"):
        raise UnsupportedMediaType("The body's Content-Encoding is not supported. Send it as gzip, or uncompressed.")
    # Straight from the server's stream, which ends with the body: Werkzeug would copy it in small pieces.
    length = get_content_length(environ)
    _check_size(length or 0, max_bytes)
    body: bytes = environ["wsgi.input"].read(max_bytes + 1 if length is None else length)
    _check_size(len(body), max_bytes)
    if encoding.endswith("gzip"):
        body = _unzipped(body, max_bytes)
    if body.startswith(_GZIP_MAGIC):
        raise BadRequest("The body is compressed with gzip, which its Content-Encoding header does not account for.")
    return body.removeprefix(BOM_UTF8)


def _unzipped(body: bytes, max_bytes: int) -> bytes:
    stream = zlib.decompressobj(_GZIP_FORMAT)
    try:
        content = stream.decompress(body, max_bytes + 1)
    except zlib.error:
        raise BadRequest("The body is not valid gzip, though its Content-Encoding says so.") from None
    _check_size(len(content), max_bytes)
    if not stream.eof or stream.unused_data:
        raise BadRequest("The body is not one whole gzip stream: it is cut short, or more follows it.")
    return content


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise RequestEntityTooLarge(f"The body is over the limit of {max_bytes // 2**20} MiB.")
