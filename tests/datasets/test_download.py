import gzip
import hashlib
import pickle
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from unittest import mock

import ncompress
import pooch
import pytest

from graphworth.api.sources import load_source
from graphworth.data import TableOptions
from graphworth.datasets.catalog import DATASETS, DatasetSource
from graphworth.datasets.download import read_files
from graphworth.exceptions import InputError

FILES = {"a+b.data": b"1.5,x\n2.5,y\n" * 50, "c.txt": b"3.5,x\n"}


def make_source(url, files=FILES):
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
    return DatasetSource(
        name="sample", url=url, files=hashes, credit="A. Author (2020)", target="kind"
    )


def write_zip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.delenv("GRAPHWORTH_DATA", raising=False)
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    return tmp_path / "cache" / "data" / "sample"


@pytest.fixture
def raw_responses():
    """Maps a URL path to the responses that the server sends before it serves that file."""
    return {}


@pytest.fixture
def server_url(tmp_path, cache_directory, raw_responses, monkeypatch):
    """The address of a loopback server of `tmp_path`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if responses := raw_responses.get(self.path):
                self.wfile.write(responses.pop())
            else:
                super().do_GET()

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(pooch.core, "time", mock.Mock())  # no delay between attempts
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_extract_and_cache_archive(tmp_path, server_url, capsys):
    members = {"a+b.data.Z": ncompress.compress(FILES["a+b.data"]), "in/c.txt": b"3.5,x\r\n"}
    write_zip(tmp_path / "sample+set.zip", members | {"Index": b"unused"})
    source = make_source(f"{server_url}/sample+set.zip")
    assert read_files(source) == FILES
    output = capsys.readouterr()
    assert "A. Author (2020)" in output.err and not output.out
    (tmp_path / "sample+set.zip").unlink()
    assert read_files(source) == FILES


def test_download_binary_files(tmp_path, server_url):
    files = {"ind.sample.x": b"\x80\r\n\x00"}
    (tmp_path / "ind.sample.x").write_bytes(files["ind.sample.x"])
    assert read_files(make_source(server_url, files)) == files


@pytest.mark.parametrize(
    ("response_content", "message"),
    [
        (FILES | {"c.txt": b"3.6,x\n"}, "SHA-256"),
        ({"c.txt": FILES["c.txt"]}, r"has no a\+b\.data"),
        ({"a+b.data.Z": b"not compressed"}, "damaged"),
        (b"<html>Sign in</html>", "did not give a zip archive"),
        (None, "cannot be downloaded .*404"),
    ],
)
def test_invalid_download_is_not_cached(
    tmp_path, server_url, cache_directory, response_content, message
):
    if isinstance(response_content, dict):
        write_zip(tmp_path / "sample.zip", response_content)
    elif response_content:
        (tmp_path / "sample.zip").write_bytes(response_content)
    with pytest.raises(InputError, match=f"{message}.*--data-dir"):
        read_files(make_source(f"{server_url}/sample.zip"))
    assert not cache_directory.exists()


@pytest.mark.parametrize(
    "response",
    [
        b"",
        b"HTTP/1.0 503 Service Unavailable\r\n\r\n",
        b"HTTP/1.0 200 OK\r\nContent-Length: 500\r\n\r\nPK",
        b"HTTP/1.0 200 OK\r\n\r\n<html>Maintenance</html>",
    ],
    ids=["disconnected", "status_503", "truncated", "wrong_content"],
)
@pytest.mark.parametrize("archive_name", ["/sample.zip", ""])
def test_retry_failed_requests(tmp_path, server_url, raw_responses, response, archive_name):
    write_zip(tmp_path / "sample.zip", FILES)
    for name, data in FILES.items():
        (tmp_path / name).write_bytes(data)
    paths = [archive_name] if archive_name else [f"/{name}" for name in FILES]
    raw_responses.update({path: [response] for path in paths})
    assert read_files(make_source(server_url + archive_name)) == FILES
    assert not any(raw_responses.values())


def test_stop_after_three_attempts(server_url, raw_responses):
    raw_responses["/sample.zip"] = [b"HTTP/1.0 503 Service Unavailable\r\n\r\n"] * 4
    with pytest.raises(InputError, match=r"cannot be downloaded .*503"):
        read_files(make_source(f"{server_url}/sample.zip"))
    assert len(raw_responses["/sample.zip"]) == 1


def test_reject_modified_cache(server_url, cache_directory):
    cache_directory.mkdir(parents=True)
    for name in FILES:
        (cache_directory / name).write_bytes(b"edited")
    with pytest.raises(InputError, match="Delete that directory"):
        read_files(make_source(f"{server_url}/sample.zip"))


def test_data_dir_overrides_environment(tmp_path, server_url, monkeypatch):
    directory = tmp_path / "local" / "sample"
    directory.mkdir(parents=True)
    for name, data in FILES.items():
        (directory / f"{name}.gz").write_bytes(gzip.compress(data))
    monkeypatch.setenv("GRAPHWORTH_DATA", str(tmp_path / "empty"))
    assert read_files(make_source(f"{server_url}/sample.zip"), tmp_path / "local") == FILES
    with pytest.raises(InputError, match="empty"):
        read_files(make_source(f"{server_url}/sample.zip"))


def test_verify_hash_before_unpickling(tmp_path, monkeypatch):
    monkeypatch.setitem(DATASETS, "cora", replace(DATASETS["cora"], files={"ind.cora.allx": "0"}))
    (tmp_path / "cora").mkdir()
    (tmp_path / "cora" / "ind.cora.allx").write_bytes(pickle.dumps(print))
    with pytest.raises(InputError, match="SHA-256"):
        load_source("cora", None, TableOptions(), tmp_path)
