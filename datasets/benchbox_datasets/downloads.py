"""Finds a corpus's files, and downloads those with a pinned address. A download is kept only if its checksum fits."""

import logging
import os
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import benchbox

if TYPE_CHECKING:
    import requests

ANSWER_SECONDS = 8
STALL_SECONDS = 30


def _folders_of(corpus: str) -> list[Path]:
    """The corpus's own folder, then the one that takes downloads when the data folder is read-only."""
    return [benchbox.data_folder() / corpus, benchbox.cache_folder() / "corpora" / corpus]


def find_file(folders: list[Path], *names: str) -> Path | None:
    """The first of the named files that exists, plain or gzipped."""
    candidates = (folder / f"{name}{suffix}" for folder in folders for name in names for suffix in ("", ".gz"))
    return next((file for file in candidates if file.is_file()), None)


@dataclass(frozen=True)
class Download:
    """One file of a corpus."""

    corpus: str
    name: str
    url: str
    sha256: str

    def find(self) -> Path | None:
        """The file, under its own name or the one that a browser would save it as."""
        return find_file(_folders_of(self.corpus), self.name, self.url.rpartition("/")[2])

    def require(self) -> Path:
        if file := self.find():
            return file
        raise benchbox.Unavailable(f"{self.corpus} is missing. Run `benchbox data fetch {self.corpus}`, or {self._tip}")

    def fetch(self) -> None:
        """Download the file, unless it is here already."""
        if self.find():
            return
        if benchbox.offline():
            raise self._failure("BENCHBOX_OFFLINE forbids downloads")
        mirror = os.environ.get("BENCHBOX_MIRROR", "").rstrip("/")
        self._retrieve(f"{mirror}/{self.corpus}/{self.name}" if mirror else self.url)

    def _retrieve(self, url: str) -> None:
        import pooch
        import requests

        pooch.get_logger().setLevel(logging.WARNING)
        host = url.partition("://")[2].partition("/")[0].rpartition("@")[2] or "BENCHBOX_MIRROR"
        try:
            pooch.retrieve(url, self.sha256, self.name, self._writable_folder(), downloader=self._save)
        except requests.HTTPError as error:
            raise self._failure(f"{host} answered with status {error.response.status_code}") from None
        except (requests.RequestException, TimeoutError) as error:
            raise self._failure(f"the connection to {host} failed ({type(error).__name__})") from None
        except ValueError:
            raise self._failure(f"the file from {host} failed its checksum and was discarded") from None
        except OSError as error:
            raise self._failure(f"it cannot be saved ({error})") from None

    def _save(self, url: str, temporary: str, _pooch: object) -> None:
        benchbox.progress(message := f"downloading {self.corpus}/{self.name}", 0)
        Path(temporary).unlink()  # pooch made it private. A new file gets the user's usual permissions.
        with Path(temporary).open("xb") as file, _prompt_answer(url) as response:
            response.raise_for_status()
            size = int(response.headers.get("content-length", 0))
            for chunk in response.iter_content(1 << 18):
                file.write(chunk)
                benchbox.progress(message, min(response.raw.tell() / size, 1) if size else None)

    def _writable_folder(self) -> Path:
        preferred, fallback = _folders_of(self.corpus)
        with suppress(OSError):
            preferred.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=preferred):
                return preferred
        return fallback

    def _failure(self, reason: str) -> benchbox.Unavailable:
        return benchbox.Unavailable(f"Cannot download {self.corpus}: {reason}. To add it yourself, {self._tip}")

    @property
    def _tip(self) -> str:
        return f"save {self.url} as {_folders_of(self.corpus)[0] / self.name}"


def _prompt_answer(url: str) -> "requests.Response":
    """One deadline for the reply to start: a socket's timeout omits name look-up, and restarts for every address."""
    import requests

    answer: Future[requests.Response] = Future()

    def ask() -> None:
        try:
            answer.set_result(requests.get(url, stream=True, timeout=(ANSWER_SECONDS / 3, STALL_SECONDS)))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    return answer.result(ANSWER_SECONDS)
