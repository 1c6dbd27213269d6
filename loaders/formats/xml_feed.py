"""RSS and Atom feeds: one row per item, and one column per distinct child element name."""

from collections.abc import Iterator, Sequence
from xml.parsers import expat

import pyarrow as pa

from pkgraph.errors import InputError
from pkgraph.loaders.formats import limits, streams
from pkgraph.loaders.formats.raw_table import ColumnIndices, RawTable, build_text_batch

SUFFIXES = (".xml", ".rss", ".atom")
CHUNK_SIZE = 2**20  # bytes or characters

_INVALID_TOKEN_CODE = expat.errors.codes[expat.errors.XML_ERROR_INVALID_TOKEN]
_ITEM_DEPTH = 1
_FIELD_DEPTH = 2
_SUBFIELD_DEPTH = 3

_ItemFields = dict[str, list[str]]  # the texts of an item's child elements, by element name


class _ItemCollector:
    """Expat handlers that collect each item's child elements. Deeper elements, such as shipping prices, are skipped."""

    def __init__(self, path: streams.FilePath, parser: expat.XMLParserType, override_namespaces: Sequence[str]) -> None:
        self.items: list[_ItemFields] = []
        self.line_numbers: list[int] = []
        self._path = path
        self._parser = parser
        self._override_namespaces = override_namespaces
        self._depth = 0  # 0 outside an item
        self._override_fields: _ItemFields = {}
        self._text = ""
        self._is_in_content = False  # a structured field has its text in a `content` child
        parser.StartElementHandler = self._handle_start
        parser.EndElementHandler = self._handle_end
        parser.CharacterDataHandler = self._handle_text
        parser.EntityDeclHandler = self._reject_entity

    def _handle_start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(" ")[2]
        if self._depth:
            self._depth += 1
            if self._depth == _FIELD_DEPTH:
                self._text = attributes.get("href", "")
            self._is_in_content = self._depth == _SUBFIELD_DEPTH and name == "content"
        elif name in ("item", "entry"):
            self._depth = _ITEM_DEPTH
            self._override_fields = {}
            self.items.append({})
            self.line_numbers.append(self._parser.CurrentLineNumber)

    def _handle_text(self, text: str) -> None:
        if self._depth == _FIELD_DEPTH or self._is_in_content:
            self._text += text
            if len(self._text) > limits.MAX_CELL_LENGTH:
                raise limits.build_cell_length_error(f"{self._path}, line {self._parser.CurrentLineNumber}")

    def _handle_end(self, tag: str) -> None:
        namespace, _, name = tag.rpartition(" ")
        self._is_in_content = False
        if self._depth == _FIELD_DEPTH:
            is_override = any(candidate in namespace for candidate in self._override_namespaces)
            fields = self._override_fields if is_override else self.items[-1]
            fields.setdefault(name, []).append(self._text)
        elif self._depth == _ITEM_DEPTH:
            self.items[-1] |= self._override_fields
        self._depth = max(self._depth - 1, 0)

    def _reject_entity(self, *_: object) -> None:
        raise InputError(f"{self._path}, line {self._parser.CurrentLineNumber}: a feed may not declare XML entities.")


def read_xml_feed(path: streams.FilePath, encoding: str, override_namespaces: Sequence[str]) -> RawTable:
    """Parse a feed into memory. The texts of a repeated element are joined with "|".

    Args:
        path: The feed, optionally compressed.
        encoding: The encoding. If it is UTF-8, the XML declaration takes precedence.
        override_namespaces: The namespaces whose elements override other elements of the same name.

    Raises:
        InputError: The file is not well-formed XML, declares entities, or has no items.
    """
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.buffer_text = True
    collector = _ItemCollector(path, parser, override_namespaces)
    _parse_file(parser, path, encoding)
    items = collector.items
    if not items:
        raise InputError(f"{path}: this XML has no <item> or <entry>, so it is not a product feed.")
    titles = list(dict.fromkeys(name for item in items for name in item))

    def read_batches(column_indices: ColumnIndices) -> Iterator[pa.Table]:
        columns = {
            column: ["|".join(item.get(titles[index], ())) for item in items]
            for column, index in column_indices.items()
        }
        yield build_text_batch(f"{path}, line", columns, collector.line_numbers)

    return RawTable(str(path), f"{path}, line {collector.line_numbers[0]}", titles, read_batches)


def _parse_file(parser: expat.XMLParserType, path: streams.FilePath, encoding: str) -> None:
    try:
        with streams.open_binary(path) if streams.is_utf8(encoding) else streams.open_text(path, encoding) as stream:
            while chunk := stream.read(CHUNK_SIZE):
                parser.Parse(chunk)
        parser.Parse(b"", True)
    except (LookupError, ValueError):
        raise streams.build_encoding_error(path, 1, encoding) from None
    except expat.ExpatError as error:
        hint = " Check for a bare &, and the encoding." if error.code == _INVALID_TOKEN_CODE else ""
        raise InputError(
            f"{path}, line {error.lineno}: this is not well-formed XML: {expat.ErrorString(error.code)}.{hint}"
        ) from None
