"""Opening a file that may be compressed, while enforcing the size limits."""

import codecs
import io
import json
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, TextIO

import pyarrow as pa
from fsspec.compression import compr
from fsspec.utils import infer_compression

from pkgraph.errors import InputError, get_first_line
from pkgraph.loaders.formats import limits

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

PROBE_BYTES = 1_000_000  # compressed bytes whose ratio is checked before parsing starts

_METADATA_NAME_PATTERN = re.compile(r"/$|(^|/)(__MACOSX/|\.DS_Store$|Thumbs\.db$)")
_ARCHIVE_ERRORS = (EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile)


@dataclass(frozen=True)
class ArchiveMember:
    """One of the files in a ZIP archive. Messages use `label`."""

    archive_path: Path
    name: str
    label: str

    def __str__(self) -> str:
        return self.label


FilePath = Path | ArchiveMember


class _RatioLimitedStream(io.RawIOBase):
    """A decompressed stream that raises when it exceeds the compression ratio limit."""

    def __init__(self, path: FilePath, compressed_stream: IO[bytes], stream: IO[bytes]) -> None:
        self._path = path
        self._compressed_stream = compressed_stream
        self._stream = stream
        self._byte_count = 0

    def read(self, size: int = -1) -> bytes:
        """Return up to `size` decompressed bytes."""
        data = self._stream.read(size)
        self._byte_count += len(data)
        limits.check_compression_ratio(self._path, self._compressed_stream.tell(), self._byte_count)
        return data


class _LineCountingStream(io.RawIOBase):
    """A stream that tracks its line number, and raises on a line longer than `MAX_LINE_BYTES`."""

    def __init__(self, path: FilePath, stream: IO[bytes]) -> None:
        self._path = path
        self._stream = stream
        self._line_length = 0
        self._terminator_counts = {b"\n": 0, b"\r": 0}

    def readable(self) -> bool:
        """Return True, as `io.TextIOWrapper` requires."""
        return True

    def read(self, size: int = -1) -> bytes:
        """Return up to `size` bytes, and count their line terminators."""
        data = self._stream.read(size)
        for terminator in self._terminator_counts:
            self._terminator_counts[terminator] += data.count(terminator)
        last_terminator_index = max(map(data.rfind, self._terminator_counts))
        if last_terminator_index < 0:
            self._line_length += len(data)
        else:
            self._line_length = len(data) - last_terminator_index - 1
        if self._line_length > limits.MAX_LINE_BYTES:
            raise InputError(
                f"{self._path}, line {self.get_line_number()}: this line is over {limits.MAX_LINE_BYTES:,} bytes long."
            )
        return data

    def get_line_number(self, trailing_bytes: bytes = b"") -> int:
        """Return the 1-based number of the line on which `trailing_bytes`, the last bytes read, start."""
        counts = self._terminator_counts
        return 1 + max(count - trailing_bytes.count(terminator) for terminator, count in counts.items())


@contextmanager
def translate_read_errors(input_name: str | FilePath) -> Iterator[None]:
    """Convert I/O, decoding and archive errors to an `InputError` that names `input_name`."""
    try:
        yield
    except (OSError, UnicodeError, RecursionError, pa.ArrowException, *_ARCHIVE_ERRORS) as error:
        cause = get_first_line(error) or "it is damaged"
        raise InputError(f"{input_name}: cannot be read: {cause}") from error


def list_files(path: Path) -> list[FilePath]:
    """Return the files in the ZIP archive at `path`, or else `path` itself.

    Raises:
        InputError: `path` is not a file, or is an archive that is empty or exceeds the compression ratio limit.
    """
    if path.is_dir():
        raise InputError(f"{path}: this is a directory; name a file in it.")
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if infer_compression(path.name) != "zip":
        return [path]
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not _METADATA_NAME_PATTERN.search(member.filename)]
    limits.check_compression_ratio(path, get_stored_size(path), sum(member.file_size for member in members))
    names = sorted({member.filename for member in members})
    if not names:
        raise InputError(f"{path}: this archive holds no file.")
    return [ArchiveMember(path, name, f"{path}/{name}" if len(names) > 1 else str(path)) for name in names]


def get_format_suffix(path: FilePath) -> str:
    """Return the lowercase suffix of the decompressed file: ".csv" for "orders.CSV.gz"."""
    is_compressed = isinstance(path, Path) and infer_compression(path.name)
    return Path(Path(path.name).stem if is_compressed else path.name).suffix.lower()


def get_stored_size(path: FilePath) -> int:
    """Return the size in bytes of `path`, or of the archive that holds it."""
    return _get_stored_path(path).stat().st_size


@contextmanager
def open_binary(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield the decompressed bytes of `path` as a stream for one sequential read.

    Raises:
        InputError: The file exceeds the compression ratio limit, or is an unsupported archive.
    """
    with ExitStack() as stack:
        file_stream = stack.enter_context(_get_stored_path(path).open("rb"))
        if isinstance(path, ArchiveMember):
            stream = stack.enter_context(_open_zip_member(path, file_stream))
        elif compression := infer_compression(path.name):
            stream = stack.enter_context(compr[compression](file_stream, mode="rb"))
        else:
            yield file_stream
            return
        # Decompression is much faster than parsing, so a probe rejects a file before any row is parsed.
        probe_stream = _RatioLimitedStream(path, file_stream, stream)
        while file_stream.tell() < PROBE_BYTES and probe_stream.read(PROBE_BYTES):
            pass
        stream.seek(0)
        yield _RatioLimitedStream(path, file_stream, stream)  # type: ignore[misc]


@contextmanager
def open_seekable(path: FilePath) -> Iterator[IO[bytes]]:
    """Yield the decompressed bytes of `path` as a seekable stream, using a temporary file if necessary."""
    with open_binary(path) as stream:
        if stream.seekable():
            yield stream
            return
        with tempfile.TemporaryFile() as temporary_file:
            shutil.copyfileobj(stream, temporary_file)
            temporary_file.seek(0)
            yield temporary_file


@contextmanager
def open_text(path: FilePath, encoding: str) -> Iterator[TextIO]:
    """Yield the decompressed text of `path`, without a byte order mark and without newline translation.

    Args:
        path: The file.
        encoding: The encoding of a file that has no byte order mark and is not valid UTF-8. One value serves all files
            of a command, so it must not garble those that are Unicode.

    Raises:
        InputError: `encoding` is unknown, the file is not valid in it, or a limit is exceeded.
    """
    if is_utf8(encoding) or _is_unicode(path):
        with open_binary(path) as stream:
            encoding = json.detect_encoding(stream.read(4))
    with open_binary(path) as stream:
        counting_stream: Any = _LineCountingStream(path, stream)
        text_stream = io.TextIOWrapper(counting_stream, encoding, newline="")
        try:
            yield text_stream
        except UnicodeDecodeError as error:
            line_number = counting_stream.get_line_number(error.object[error.start :])
            raise build_encoding_error(path, line_number, encoding) from None


def is_utf8(encoding: str) -> bool:
    """Return whether `encoding` is a name for UTF-8.

    Raises:
        InputError: `encoding` is unknown.
    """
    try:
        "".encode(encoding)  # rejects a codec that is not a text encoding
        return codecs.lookup(encoding).name == "utf-8"
    except LookupError:
        raise _build_unknown_encoding_error(encoding) from None


def build_encoding_error(path: FilePath, line_number: int, encoding: str) -> InputError:
    """Return the error for a line of `path` that is not valid in `encoding`."""
    return InputError(
        f"{path}, line {line_number}: this is not {encoding} text. "
        "Save the file as UTF-8, or name its encoding, such as --encoding cp1252"
    )


def _build_unknown_encoding_error(encoding: str) -> InputError:
    return InputError(f"There is no encoding {encoding!r}. Common ones are utf-8, cp1252 and utf-16.")


def _get_stored_path(path: FilePath) -> Path:
    return path.archive_path if isinstance(path, ArchiveMember) else path


def _is_unicode(path: FilePath) -> bool:
    """Return whether `path` has a byte order mark or is valid UTF-8."""
    with open_binary(path) as stream:
        if json.detect_encoding(first_bytes := stream.read(4)) != "utf-8":
            return True
        chunks = chain([first_bytes], iter(partial(stream.read, PROBE_BYTES), b""))
        try:
            deque(codecs.iterdecode(chunks, "utf-8"), maxlen=0)
        except UnicodeDecodeError:
            return False
    return True


def _open_zip_member(path: ArchiveMember, file_stream: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file_stream)
    try:
        return archive.open(path.name)
    except RuntimeError:
        raise InputError(
            f"{path}: this archive has a password or an unsupported compression method. Extract it first."
        ) from None
