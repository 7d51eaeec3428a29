"""Download, caching and SHA-256 verification of a built-in data set's files."""

import gzip
import hashlib
import io
import os
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pooch

from graphworth.datasets.catalog import DatasetSource
from graphworth.exceptions import InputError
from graphworth.utils.files import write_atomically

DataDirectory = str | os.PathLike[str] | None

RETRY_COUNT = 2
TIMEOUT_SECONDS = 30


def _decompress_lzw(data: bytes) -> bytes:
    # Imported here: once loaded, its bindings can print a leak report after a failed audit.
    import ncompress

    return ncompress.decompress(data)


_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    ".gz": gzip.decompress,
    ".Z": _decompress_lzw,
}
_CORRUPTION_ERRORS = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, ValueError)
_OFFLINE_REMEDY = "Or put its files in a directory and pass --data-dir: see docs/datasets.md."
_DOWNLOAD_REMEDY = f"Try again later. {_OFFLINE_REMEDY}"


def read_files(source: DatasetSource, data_dir: DataDirectory = None) -> dict[str, bytes]:
    """Read and verify the files of a data set.

    Args:
        source: An entry of `DATASETS`.
        data_dir: A directory with a subdirectory for each data set, which is never written to. The
            default is $GRAPHWORTH_DATA, or else the user's cache, into which missing files are
            downloaded.

    Returns:
        The decompressed contents of each file, by name.
    """
    if data_dir := data_dir or os.environ.get("GRAPHWORTH_DATA"):
        directory = Path(data_dir).expanduser() / source.name
    else:
        directory = Path(pooch.os_cache("graphworth")) / "data" / source.name
        if not all((directory / name).is_file() for name in source.files):
            for name, data in _download_files(source).items():
                with write_atomically(directory / name) as path:
                    path.write_bytes(data)
    paths = {path.name: path for path in directory.glob("*")}
    remedy = (
        f"Get it from {source.url}, or leave out --data-dir and GRAPHWORTH_DATA to download it."
        if data_dir
        else "Delete that directory to download it again."
    )
    return _read_verified_files(source, paths, str(directory), remedy)


def _download_files(source: DatasetSource) -> dict[str, bytes]:
    print(f"Downloading {source.name} from {source.url}\nData: {source.credit}.", file=sys.stderr)
    if not source.is_citation_network:
        return _fetch_url(source, source.url)
    contents: dict[str, bytes] = {}
    for name, digest in source.files.items():
        contents |= _fetch_url(replace(source, files={name: digest}), f"{source.url}/{name}")
    return contents


def _fetch_url(source: DatasetSource, url: str) -> dict[str, bytes]:
    """Download `url` and verify `source.files` in it. Pooch retries if either step fails."""
    name, contents = PurePosixPath(url).name, {}

    def download_and_read(url: str, path: str, _: pooch.Pooch) -> None:
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)(url, path, None)
        paths = {name: Path(path)} if source.is_citation_network else _list_members(url, Path(path))
        contents.update(_read_verified_files(source, paths, source.url, _DOWNLOAD_REMEDY))

    with tempfile.TemporaryDirectory() as directory:
        # An archive can be repacked upstream, so only the hashes of its members are checked.
        fetcher = pooch.Pooch(
            directory, "", registry={name: None}, urls={name: url}, retry_if_failed=RETRY_COUNT
        )
        try:
            fetcher.fetch(name, downloader=download_and_read)
        except OSError as error:
            raise InputError(
                f"{source.name} cannot be downloaded ({error}). Check the connection. "
                + _OFFLINE_REMEDY
            ) from error
    return contents


def _list_members(url: str, path: Path) -> Mapping[str, Path | zipfile.Path]:
    try:
        archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
    except zipfile.BadZipFile as error:
        raise InputError(f"{url} did not give a zip archive. {_DOWNLOAD_REMEDY}") from error
    return {PurePosixPath(n).name: zipfile.Path(archive, n) for n in archive.namelist()}


def _read_verified_files(
    source: DatasetSource, paths: Mapping[str, Path | zipfile.Path], location: str, remedy: str
) -> dict[str, bytes]:
    contents = {}
    for name, digest in source.files.items():
        suffix = next((suffix for suffix in _DECOMPRESSORS if name + suffix in paths), None)
        if suffix is None:
            raise InputError(f"{location} has no {name}. {remedy}")
        description = f"{name + suffix} in {location}"
        try:
            data = _DECOMPRESSORS[suffix](paths[name + suffix].read_bytes())
        except _CORRUPTION_ERRORS as error:
            raise InputError(f"{description} is damaged ({error}). {remedy}") from error
        if not source.is_citation_network:
            data = data.replace(b"\r\n", b"\n")
        if hashlib.sha256(data).hexdigest() != digest:
            raise InputError(
                f"{description} is not the file that the paper used: its SHA-256 differs. {remedy}"
            )
        contents[name] = data
    return contents
