"""A download that is sent while it is being made."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

CHUNK_BYTES = 256 * 1024


def download(name: str, media_type: str, pieces: Iterator[bytes]) -> StreamingHttpResponse:
    # Django would read a plain iterator to its end before sending any of it.
    async def chunks() -> AsyncIterator[bytes]:
        while chunk := await sync_to_async(_gather)(pieces):
            yield chunk

    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        # Django's middleware would gzip each chunk by itself, and browsers stop after the first.
        "Content-Encoding": "identity",
        "X-Accel-Buffering": "no",
    }
    return StreamingHttpResponse(chunks(), media_type, headers=headers)


def _gather(pieces: Iterator[bytes]) -> bytes:
    chunk = bytearray()
    while len(chunk) < CHUNK_BYTES and (piece := next(pieces, None)) is not None:
        chunk += piece
    return bytes(chunk)
