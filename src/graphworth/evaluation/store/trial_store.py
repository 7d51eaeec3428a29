"""Finished trials in SQLite, so that a run can stop at any moment and lose none."""

import io
import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from graphworth.evaluation.plan import Trial
from graphworth.evaluation.store.migrations import archive_format_1_run
from graphworth.exceptions import InputError
from graphworth.pipeline.trials import TrialResult
from graphworth.utils.versions import FORMAT_VERSION, require_supported_format

STORE_NAME = "trials.sqlite"
RECORD_COLUMNS = (
    "key TEXT PRIMARY KEY, description TEXT, result TEXT, predictions BLOB, checksum INTEGER"
)


@dataclass(frozen=True)
class TrialStore:
    """A damaged record counts as absent."""

    database: sqlite3.Connection

    def load_trial(self, key: str) -> TrialResult | None:
        if (record := self._read_record("trials", key)) is None:
            return None
        result, buffer = msgspec.json.decode(record[0], type=TrialResult), io.BytesIO(record[1])
        validation, test = (
            np.load(buffer) if buffer.tell() < len(record[1]) else None for _ in range(2)
        )
        return replace(result, validation_predictions=validation, test_predictions=test)

    def save_trial(self, key: str, trial: Trial, result: TrialResult) -> None:
        buffer = io.BytesIO()
        for predictions in (result.validation_predictions, result.test_predictions):
            if predictions is not None:
                np.save(buffer, predictions)
        self._write_record("trials", key, trial, result.drop_predictions(), buffer.getvalue())

    def load_diagnosis(self, key: str) -> dict[str, Any] | None:
        record = self._read_record("diagnoses", key)
        return None if record is None else msgspec.json.decode(record[0])

    def save_diagnosis(self, key: str, diagnosis: dict[str, Any]) -> None:
        self._write_record("diagnoses", key, None, diagnosis, b"")

    def _read_record(self, table: str, key: str) -> tuple[bytes, bytes] | None:
        columns = "CAST(result AS BLOB), CAST(predictions AS BLOB), CAST(checksum AS INTEGER)"
        row = self.database.execute(
            f"SELECT {columns} FROM {table} WHERE key = ?", [key]
        ).fetchone()
        if row is None:
            return None
        result, predictions = row[0] or b"", row[1] or b""
        if zlib.crc32(result + predictions) == row[2]:
            return result, predictions
        logging.getLogger(__name__).warning(
            f"A record in {STORE_NAME} is damaged, and is computed again."
        )
        return None

    def _write_record(
        self, table: str, key: str, description: Any, result: Any, predictions: bytes
    ) -> None:
        texts = [msgspec.json.encode(value) for value in (description, result)]
        row = (key, *map(bytes.decode, texts), predictions, zlib.crc32(texts[1] + predictions))
        self.database.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?, ?, ?)", row)


@contextmanager
def open_store(directory: Path | None, data_hash: str) -> Iterator[TrialStore]:
    """Lock the store of `directory`, which must be new or hold the same data. None is in memory."""
    path = ":memory:" if directory is None else directory / STORE_NAME
    try:
        if directory is not None:
            _prepare_directory(directory, data_hash)
        with _lock_database(path) as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                database.execute("CREATE TABLE run (key TEXT PRIMARY KEY, value TEXT)")
                database.execute("INSERT INTO run VALUES ('data', json_quote(?))", [data_hash])
                for table in ("trials", "diagnoses"):
                    database.execute(f"CREATE TABLE {table} ({RECORD_COLUMNS})")
            database.execute("COMMIT")
            yield TrialStore(database)
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", None) or "SQLITE_CORRUPT"
        if name.startswith("SQLITE_BUSY"):
            raise InputError(
                f"Another audit is running in {directory}. Wait for it, or choose another --out."
            ) from error
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")):
            raise InputError(f"{path} is damaged ({error}). Choose another --out.") from error
        raise OSError(f"{path} cannot be written: {error}") from error


@contextmanager
def _lock_database(path: Path | str) -> Iterator[sqlite3.Connection]:
    """The lock lasts as long as the connection, and the system releases it after any crash."""
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")
        yield database


def _prepare_directory(directory: Path, data_hash: str) -> None:
    if directory.is_file():
        raise InputError(f"{directory} is a file. --out takes a directory.")
    directory.mkdir(parents=True, exist_ok=True)
    if not (directory / STORE_NAME).exists():
        for name in ("result.json", "report.html", "predictions.csv"):
            if (directory / name).exists():
                raise InputError(
                    f"{directory} already has a {name} that this audit would overwrite. "
                    "Choose another --out."
                )
        return
    with _lock_database(directory / STORE_NAME) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if not version:
            return
        require_supported_format(version, FORMAT_VERSION, directory)
        query = "SELECT 1 FROM run WHERE key = 'data' AND value = json_quote(?)"
        if not database.execute(query, [data_hash]).fetchone():
            raise InputError(
                f"{directory} holds an audit of other data, or of other columns of this table. "
                "Choose another --out, or delete that directory."
            )
    if version == 1:
        archive_format_1_run(directory)
