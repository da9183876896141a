"""A text file as blocks of whole lines in UTF-8."""

import codecs
import io
from collections.abc import Iterator

from trdsl.errors import TrdslError
from trdsl.host.reader import Input

BLOCK = 1 << 21
LONGEST_LINE = 1 << 25
LARGEST_DOCUMENT = 1 << 28
# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def head_text(source: Input, limit: int = 1 << 20) -> str:
    """The first lines, for recognising a format."""
    head = source.head[:limit]
    text = head.decode(encoding_of(source, head), "replace").removeprefix("\ufeff")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text[: text.rfind("\n") + 1 or None] if len(head) == limit else text


def blocks(source: Input, size: int = BLOCK) -> Iterator[bytes]:
    """Each ends in a line feed, which a carriage return may precede."""
    encoding = encoding_of(source, source.head)
    decoder = None
    only_returns = b"\n" not in source.head and b"\r" in source.head
    rest, lines = b"", 0
    with source.open() as file:
        while block := file.read(size):
            if encoding == "ascii" and not block.isascii():
                encoding = encoding_of(source, block)
            if encoding != "ascii":
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                try:
                    block = decoder.decode(block).removeprefix("\ufeff").encode()
                except UnicodeError as error:
                    lines += block[: getattr(error, "start", 0)].count(b"\n")
                    raise _undecodable(source, f":{lines + 1}", encoding) from None
                lines += block.count(b"\n")
            block = block.replace(b"\r", b"\n") if only_returns else block
            if end := block.rfind(b"\n") + 1:
                yield rest + memoryview(block)[:end]
                rest = b""
            rest += block[end:]
            if len(rest) > LONGEST_LINE:
                raise TrdslError(f"{source.name}: a line is longer than {LONGEST_LINE >> 20} MB")
    if decoder and decoder.getstate()[0]:
        raise _undecodable(source, "", encoding)
    if rest:
        yield rest + b"\n"


def lines(source: Input) -> Iterator[tuple[int, str]]:
    """The number and trimmed text of each line that is not blank."""
    each = (line for block in blocks(source) for line in io.BytesIO(block))
    for number, line in enumerate(each, 1):
        if text := line.decode().strip():
            yield number, text


def whole_text(source: Input) -> str:
    with source.open() as file:
        content = file.read(LARGEST_DOCUMENT + 1)
    if len(content) > LARGEST_DOCUMENT:
        raise TrdslError(
            f"{source.name}: a document of over {LARGEST_DOCUMENT >> 20} MB is too large to parse "
            "whole; save it as JSON Lines, CSV or Parquet"
        )
    encoding = encoding_of(source, content)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise _undecodable(source, "", encoding) from None


def encoding_of(source: Input, sample: bytes) -> str:
    if (given := source.options.encoding) is not None:
        try:
            "".encode(given)
        except LookupError:
            raise TrdslError(f"--encoding {given!r} is not the name of an encoding") from None
        return str(given)
    if sample.isascii():
        return "ascii"
    import charset_normalizer

    # The sample must not end in the middle of a character.
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        sample = sample[:2]
    elif len(sample) >= 1 << 20:
        sample = sample[: sample.rfind(b"\n") + 1 or None]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=9)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def _undecodable(source: Input, line: str, encoding: str) -> TrdslError:
    return TrdslError(
        f"{source.name}{line}: the text is not valid {encoding.replace('_', '-')}; "
        "it may be truncated, or else pass its --encoding"
    )
