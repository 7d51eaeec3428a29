"""The text files of an output directory."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from graphworth.utils.files import write_atomically


def encode_json(content: Any) -> str:
    """Encode plain data and dataclasses as indented JSON."""
    return msgspec.json.format(msgspec.json.encode(content)).decode()


def write_text_files(directory: Path, texts: Mapping[str, str]) -> None:
    """Write each of `texts` atomically, in order, to the file that its key names."""
    for name, text in texts.items():
        with write_atomically(directory / name) as path:
            path.write_text(text, encoding="utf-8")
