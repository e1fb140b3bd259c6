"""Ollama's store of files, which it names by their SHA-256."""

import hashlib
import re
import shutil
from collections.abc import AsyncIterable

import httpx
import ollama
from django.utils.translation import gettext as _

from conversations.backends.ollama import client
from conversations.jobs import JobError
from conversations.provisioning import ollama_process


async def has(digest: str) -> bool:
    # The official client can only upload a file from disk, which would store each model twice.
    response: httpx.Response = await client()._client.head(f"/api/blobs/{digest}")
    return response.is_success


async def upload(digest: str, content: bytes | AsyncIterable[bytes]) -> None:
    response = await client()._client.post(f"/api/blobs/{digest}", content=content)
    if response.is_error:
        raise ollama.ResponseError(response.text, response.status_code)


async def upload_bytes(content: bytes) -> str:
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    if not await has(digest):
        await upload(digest, content)
    return digest


def require_space(needed: int) -> None:
    """Refuse early what can't fit. Only the private copy's disk is known."""
    if ollama_process.uses_private_copy():
        free = shutil.disk_usage(ollama_process.private_folder()).free
        if free < needed:
            raise JobError(
                _(
                    "The disk is too full: this needs %(needed).1f GB while it is imported, "
                    "and %(free).1f GB are free."
                )
                % {"needed": needed / 1e9, "free": free / 1e9}
            )


def remove_unused(written_after: float, written_before: float) -> None:
    """Delete an import's leftovers from the private copy. Ollama does so only when it starts."""
    models = ollama_process.private_models()
    manifests = (path.read_bytes() for path in models.glob("manifests/*/*/*/*") if path.is_file())
    used = {found.decode() for text in manifests for found in re.findall(b"[0-9a-f]{64}", text)}
    for blob in models.glob("blobs/sha256-" + "?" * 64):
        if blob.name[-64:] not in used and written_after <= blob.stat().st_mtime <= written_before:
            blob.unlink()
    # A conversion that was cut short leaves its folder for good.
    for folder in models.glob("ollama-safetensors*"):
        if folder.stat().st_mtime <= written_before:
            shutil.rmtree(folder)
