"""Reading from Hugging Face."""

import asyncio
import contextlib
import hashlib
import os
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from urllib.parse import quote

import httpx
from django.utils.translation import gettext as _

from conversations.jobs import JobError
from conversations.provisioning.hub_source import HubFile, HubSource, endpoint

TIMEOUT = httpx.Timeout(300, connect=15)
ATTEMPTS = 4
RETRY_SECONDS = 2.0
SMALL_FILE_BYTES = 100_000_000


class Repository:
    """One commit of a model's repository."""

    def __init__(self, http: httpx.AsyncClient, source: HubSource) -> None:
        self._http = http
        self._source = source
        self._commit = ""
        self.files: list[HubFile] = []
        self.gguf_template = ""
        """The Jinja chat template that the hub found in the repository's GGUF files."""

    def file(self, path: str) -> HubFile | None:
        return next((file for file in self.files if file.path == path), None)

    async def load(self) -> None:
        api = f"{endpoint()}/api/models/{self._source.repository}"
        with self._errors():
            response = await self._http.get(f"{api}/revision/{quote(self._source.revision, '')}")
            info = response.raise_for_status().json()
            self._commit = quote(info["sha"], "")
            self.gguf_template = str((info.get("gguf") or {}).get("chat_template") or "")
            page = f"{api}/tree/{self._commit}?recursive=true"
            # The token goes with each request, so a link to any other host is not followed.
            while page.startswith(f"{endpoint()}/"):
                response = (await self._http.get(page)).raise_for_status()
                for entry in response.json():
                    if entry["type"] == "file":
                        checksum = (entry.get("lfs") or entry)["oid"]
                        is_large = bool(entry.get("lfs"))
                        self.files.append(HubFile(entry["path"], entry["size"], checksum, is_large))
                page = response.links.get("next", {}).get("url", "")
        # The hub hides checksums from those who have not been let in.
        if not all(re.fullmatch("[0-9a-f]+", file.checksum) for file in self.files):
            raise self._gated()

    async def read(self, file: HubFile) -> bytes:
        if file.size > SMALL_FILE_BYTES:
            raise JobError(
                _("%(file)s is over %(limit)d MB, which is too large.")
                % {"file": file.path, "limit": SMALL_FILE_BYTES // 10**6}
            )
        return b"".join([data async for data in self.stream(file)])

    async def stream(self, file: HubFile) -> AsyncGenerator[bytes, None]:
        """The file's bytes. It raises instead of ending if they are not the right ones."""
        checksum = hashlib.sha256() if file.is_large else hashlib.sha1(b"blob %d\0" % file.size)
        url = f"{endpoint()}/{self._source.repository}/resolve/{self._commit}/{quote(file.path)}"
        received = failures = 0
        with self._errors():
            while received < file.size:
                before = received
                try:
                    async with contextlib.aclosing(self._bytes_from(url, received)) as rest:
                        async for data in rest:
                            received += len(data)
                            if received > file.size:
                                break
                            checksum.update(data)
                            yield data
                    break
                except httpx.TransportError:
                    failures = 1 if received > before else failures + 1
                    if failures == ATTEMPTS:
                        raise
                    await asyncio.sleep(RETRY_SECONDS * failures)
        if received != file.size or checksum.hexdigest() != file.checksum:
            raise JobError(
                _("The download of %s does not match its checksum. Try again.") % file.path
            )

    async def _bytes_from(self, url: str, start: int) -> AsyncGenerator[bytes, None]:
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        async with self._http.stream("GET", url, headers=headers) as response:
            response.raise_for_status()
            # A server may ignore the range and start again.
            to_skip = 0 if response.status_code == 206 else start
            async for data in response.aiter_bytes():
                if len(data) > to_skip:
                    yield data[to_skip:]
                to_skip = max(0, to_skip - len(data))

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response) from error
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise JobError(
                _("Can't reach Hugging Face (%s). Check the network.") % cause
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise JobError(_("The reply is not Hugging Face's. Check HF_ENDPOINT.")) from error

    def _refusal(self, response: httpx.Response) -> JobError:
        name = self._source.repository
        match response.headers.get("X-Error-Code"), response.status_code:
            case "GatedRepo", _:
                return self._gated()
            case "RevisionNotFound", _:
                return JobError(
                    _("%(model)s has no branch or commit named %(revision)s.")
                    % {"model": name, "revision": self._source.revision}
                )
            case _, 401 | 403 | 404:
                return JobError(
                    _(
                        "Hugging Face has no model named %s, or it is private. Check the "
                        "spelling; a private model needs a valid HF_TOKEN."
                    )
                    % name
                )
        return JobError(
            _("Hugging Face answered with error %d. Try again later.") % response.status_code
        )

    def _gated(self) -> JobError:
        return JobError(
            _(
                "%s is gated. Accept its terms on Hugging Face, then start "
                "Callboard with that account's token in HF_TOKEN."
            )
            % self._source.repository
        )


@contextlib.asynccontextmanager
async def open_repository(source: HubSource) -> AsyncIterator[Repository]:
    token = os.environ.get("HF_TOKEN", "").strip()
    # httpx drops this header when a redirect leads to another host, as downloads do.
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with httpx.AsyncClient(headers=headers, timeout=TIMEOUT, follow_redirects=True) as http:
        repository = Repository(http, source)
        await repository.load()
        yield repository
