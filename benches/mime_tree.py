"""A MIME tree that gives back every byte it was not asked to change.

The standard library's generator refolds fields and repairs boundaries, which would remove the
very faults that a filter looks for in junk.
"""

import base64
import binascii
import contextlib
import re
from collections.abc import Callable, Iterator
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message

Edit = Callable[[str], str]

FIELD = re.compile(rb"(?:[!-9;-~]+[ \t]*:|From ).*\n?(?:[ \t].*\n?)*")
# Mail clients read these labels as larger character sets.
WIDER = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "us-ascii": "utf-8"}
DEPTH = 30


def decode(data: bytes, charset: str | None) -> str:
    declared = WIDER.get(charset or "us-ascii", charset or "")
    with contextlib.suppress(LookupError, ValueError):
        return data.decode(declared, "replace" if charset not in (None, "us-ascii") else "strict")
    with contextlib.suppress(ValueError):
        return data.decode()
    return data.decode("cp1252", "replace")


def decode_words(value: bytes) -> str:
    # One word at a time, because `decode_header` garbles raw 8-bit text beside encoded words.
    def word(match: re.Match[str]) -> str:
        try:
            data, charset = decode_header(match[0])[0]
        except HeaderParseError:
            return match[0]
        return decode(data, charset) if isinstance(data, bytes) else match[0]

    text = re.sub(r"\r?\n", "", decode(value, None))
    return re.sub(r"=\?[^?\s]+\?[bBqQ]\?[^?]*\?=", word, re.sub(r"(?<=\?=)\s+(?==\?)", "", text))


def encode_words(text: str) -> bytes:
    # Eleven characters of any width fit the 75 bytes that RFC 2047 allows a word.
    chunks = (text[at : at + 11].encode(errors="replace") for at in range(0, len(text), 11))
    return b"\n ".join(b"=?utf-8?B?%s?=" % base64.b64encode(chunk) for chunk in chunks)


def name_of(field: bytes) -> str:
    return field.partition(b":")[0].strip().decode("latin-1").lower()


class Part:
    """A message or one of its parts. `content` alternates raw bytes and child parts."""

    def __init__(self, raw: bytes, newline: bytes = b"", depth: int = 0) -> None:
        self.newline = newline or (b"\r\n" if re.match(rb".*\r\n", raw) else b"\n")
        self.fields: list[bytes] = []
        at = 0
        while match := FIELD.match(raw, at):
            self.fields.append(match[0])
            at = match.end()
        self.gap = next((gap for gap in (b"\n", b"\r\n") if raw.startswith(gap, at)), b"")
        body = raw[at + len(self.gap) :]
        self.content: list[bytes | Part] = self._split(body, depth + 1) if depth < DEPTH else [body]

    def _split(self, body: bytes, depth: int) -> list["bytes | Part"]:
        if self.media_type == "message/rfc822" and not self.encoding:
            return [Part(body, self.newline, depth)]
        if not self.media_type.startswith("multipart/"):
            return [body]
        boundary = (self._declared().get_boundary() or "").encode("latin-1", "replace")
        if not boundary or b"--" + boundary not in body:
            # Junk often declares one boundary and uses another.
            used = re.search(rb"(?m)^--(\S+)\s*\nContent-", body)
            if not used:
                return [body]
            boundary = used[1]
        delimiter = rb"((?:\r?\n|^)--%s(?:--(?s:.*)|[ \t]*\r?\n))" % re.escape(boundary)
        pieces = re.split(delimiter, body, flags=re.MULTILINE)
        return [
            Part(piece, self.newline, depth) if piece and index and index % 2 == 0 else piece
            for index, piece in enumerate(pieces)
        ]

    def __bytes__(self) -> bytes:
        return b"".join([*self.fields, self.gap, *map(bytes, self.content)])

    def get(self, name: str) -> bytes:
        values = (field.partition(b":")[2] for field in self.fields if name_of(field) == name)
        return next(values, b"").strip()

    def put(self, name: str, value: bytes) -> None:
        """Replace the first field of this name where it stands, or add one."""
        names = [name_of(field) for field in self.fields]
        if name.lower() in names:
            self.fields[names.index(name.lower())] = self._line(name, value)
        else:
            self.add(name, value)

    def add(self, name: str, value: bytes) -> None:
        if self.fields and not self.fields[-1].endswith(b"\n"):
            self.fields[-1] += self.newline
        self.fields.append(self._line(name, value))

    def _line(self, name: str, value: bytes) -> bytes:
        return self._with_newlines(b"%s: %s\n" % (name.encode(), value))

    def _with_newlines(self, data: bytes) -> bytes:
        return re.sub(rb"\r?\n", self.newline, data)

    def _declared(self) -> Message:
        message = Message()
        message["Content-Type"] = self.get("content-type").decode("latin-1")
        return message

    @property
    def media_type(self) -> str:
        match = re.match(rb"[\w.+-]+/[\w.+-]+", self.get("content-type"))
        return match[0].decode().lower() if match else "text/plain"

    @property
    def encoding(self) -> str:
        """The transfer encoding, or nothing if it leaves the bytes as they are."""
        declared = self.get("content-transfer-encoding").decode("latin-1").lower()
        return next((name for name in ("base64", "quoted-printable") if name in declared), "")

    def walk(self) -> Iterator["Part"]:
        yield self
        for piece in self.content:
            if isinstance(piece, Part):
                yield from piece.walk()

    def texts(self, subtype: str = "") -> list["Part"]:
        """The plain and HTML parts that are not attachments, or only those of one subtype."""
        return [
            part
            for part in self.walk()
            if part.media_type in ("text/plain", "text/html")
            and part.media_type.endswith(subtype)
            and not part.get("content-disposition").lower().startswith(b"attachment")
        ]

    def read(self) -> str:
        data = b"".join(map(bytes, self.content))
        if self.encoding == "quoted-printable":
            data = binascii.a2b_qp(re.sub(rb"=[ \t]+(?=\r?\n)", b"=", data))
        elif self.encoding == "base64":
            # Padding may be missing, or stand in the middle.
            runs = re.sub(rb"[^A-Za-z0-9+/=]", b"", data).split(b"=")
            whole = (run[:-1] if len(run) % 4 == 1 else run for run in runs)
            data = b"".join(binascii.a2b_base64(run + b"==") for run in whole)
        return decode(data, self._declared().get_content_charset())

    def write(
        self, text: str, media_type: str = "", encoding: str = "", charset: str = "utf-8"
    ) -> None:
        """Replace the text. The type and transfer encoding stay unless others are given."""
        data = text.replace("\r\n", "\n").encode(charset, "replace")
        encoding = encoding or self.encoding
        if encoding == "base64":
            data = base64.encodebytes(data)
        elif encoding == "quoted-printable":
            data = binascii.b2a_qp(data)
        elif not data.isascii():
            encoding = "8bit"
        others = re.findall(rb"(?i);\s*(?:format|delsp|name)=[^;]+", self.get("content-type"))
        declared = f"{media_type or self.media_type}; charset={charset}".encode()
        self.put("Content-Type", declared + b"".join(others))
        if encoding:
            self.put("Content-Transfer-Encoding", encoding.encode())
        self.gap, self.content = self.newline, [self._with_newlines(data)]

    def make_alternative(self, children: list["Part"], boundary: bytes) -> None:
        self.fields = [f for f in self.fields if name_of(f) != "content-transfer-encoding"]
        self.put("Content-Type", b'multipart/alternative; boundary="%s"' % boundary)
        self.gap = self.newline
        self.content = []
        for child in children:
            self.content += [b"--" + boundary + self.newline, child, self.newline]
        self.content.append(b"--" + boundary + b"--" + self.newline)

    def edit_subject(self, edit: Edit) -> None:
        if subject := self.get("subject"):
            self.put("Subject", encode_words(edit(decode_words(subject))))

    def edit_display_name(self, edit: Edit) -> None:
        """Rewrite each phrase apart, so that stray commas and addresses stay as they were."""

        def phrase(match: re.Match[bytes]) -> bytes:
            raw = match[0].strip()
            if raw.startswith(b'"'):
                raw = re.sub(rb"\\(.)", rb"\1", raw[1:-1])
            elif b"@" in raw or raw.startswith(b"<"):
                return match[0]
            return b" %s " % encode_words(edit(decode_words(raw))) if raw else match[0]

        name, bracket, address = self.get("from").rpartition(b"<")
        if name.strip():
            phrases = rb'"(?:\\.|[^"\\])*"|<[^>]*>|(?:=\?\S+?\?=|[^",;:<>()])+'
            self.put("From", re.sub(phrases, phrase, name).lstrip() + bracket + address)
