"""The disguises that benches/disguise.py measures. Each one changes a message in place."""

import base64
import html
import re
from collections.abc import Callable
from functools import partial
from random import Random

from mime_tree import Edit, Part, name_of

# The last argument is the text of a ham message.
Disguise = Callable[[Part, Random, str], None]

MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z)
    | <(style|script|title)\b.*?(?:</\1\s*>|\Z)
    | <[a-z/!?](?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*>?""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
ENTITY = re.compile(r"&#?\w+;?")
# A word with any of these is a URL, an address or a host name.
ADDRESS = re.compile(r"://|@|\w\.[a-z]{2}", re.IGNORECASE)
LINK = re.compile(r"""((?:https?://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]'])""", re.IGNORECASE)
HIDING = ["display:none", "font-size:0", "color:#ffffff;background-color:#ffffff", ""]
CYRILLIC = "\u0430\u0441\u0435\u0456\u0458\u043e\u0440\u0455\u0445\u0443"
CYRILLIC += "\u0410\u0412\u0421\u0415\u041d\u0406\u0408\u041a\u041c\u041e\u0420\u0405\u0422\u0425"
GREEK = "\u03bf\u03bd\u0391\u0392\u0395\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a7"
GREEK += "\u03a5\u0396"
SCRIPTS = [
    dict(zip("aceijopsxyABCEHIJKMOPSTX", CYRILLIC, strict=True)),
    dict(zip("ovABEHIKMNOPTXYZ", GREEK, strict=True)),
]
INVISIBLE = "\u200b\u200c\u200d\u2060\ufeff\ufe00\ufe0e\ufe0f\U000e0100"
ENCODINGS = [("base64", "utf-8"), ("quoted-printable", "utf-8"), ("base64", "utf-16")]
ESSENTIAL = ("from", "subject", "mime-version")


def outside(pattern: re.Pattern[str], text: str, edit: Edit) -> str:
    pieces, at = [], 0
    for match in pattern.finditer(text):
        pieces += [edit(text[at : match.start()]), match[0]]
        at = match.end()
    return "".join(pieces) + edit(text[at:])


def in_words(text: str, edit: Edit) -> str:
    return re.sub(r"\S+", lambda word: word[0] if ADDRESS.search(word[0]) else edit(word[0]), text)


def in_html(page: str, edit: Edit) -> str:
    return outside(MARKUP, page, partial(in_words, edit=partial(outside, ENTITY, edit=edit)))


def visible_words(mail: Part) -> list[str]:
    """Prefers the plain part, which has no hidden preview. Links would be a different disguise."""
    if plain := mail.texts("plain"):
        text = plain[0].read()
    else:
        text = " ".join(html.unescape(MARKUP.sub(" ", part.read())) for part in mail.texts())
    return [word for word in text.split() if not ADDRESS.search(word) and re.search(r"\w", word)]


def html_parts(mail: Part) -> list[Part]:
    """The HTML parts, made from the plain ones if there are none."""
    if not mail.texts("html"):
        for part in mail.texts():
            pieces = [html.escape(piece) for piece in LINK.split(part.read())]
            for at in range(1, len(pieces), 2):
                scheme = "http://" if pieces[at].lower().startswith("www.") else ""
                pieces[at] = f'<a href="{scheme}{pieces[at]}">{pieces[at]}</a>'
            body = "".join(pieces).replace("\n", "<br>\n")
            part.write(f"<html><body>{body}</body></html>\n", "text/html")
    return mail.texts("html")


def insert(page: str, block: str, *, before: bool) -> str:
    tags = list(MARKUP.finditer(page))
    if before:
        starts = [tag.end() for tag in tags if tag[0].lower().startswith("<body")]
        starts += [tag.end() for tag in tags if tag[0].lower().startswith(("</head>", "<html"))]
        at = starts[0] if starts else 0
    else:
        at = len(page)
        # Back over the closing tags, and over an unfinished one that would swallow the block.
        for tag in reversed(tags):
            closes = tag[0].lower().startswith(("</body", "</html")) or not tag[0].endswith(">")
            if not closes or page[tag.end() : at].strip():
                break
            at = tag.start()
    return page[:at] + block + page[at:]


def edit_text(mail: Part, edit: Edit) -> None:
    mail.edit_subject(partial(in_words, edit=edit))
    mail.edit_display_name(partial(in_words, edit=edit))
    for part in mail.texts():
        text = part.read()
        # Some clients render HTML that is sent as plain text.
        is_html = part.media_type == "text/html" or MARKUP.match(text.lstrip())
        part.write(in_html(text, edit) if is_html else in_words(text, edit))


def control(mail: Part, random: Random, ham: str) -> None:
    edit_text(mail, lambda word: word)


def hidden_ham(mail: Part, random: Random, ham: str) -> None:
    style, before, name = random.choice(HIDING), random.random() < 0.5, random.randbytes(3).hex()
    sheet = f'<style>.c{name}{{display:none}}</style><div class="c{name}">'
    opening = f'<div style="{style}">' if style else sheet
    for part in html_parts(mail):
        part.write(insert(part.read(), f"\n{opening}{html.escape(ham)}</div>\n", before=before))


def visible_ham(mail: Part, random: Random, ham: str) -> None:
    for part in mail.texts("html"):
        part.write(insert(part.read(), f"\n<div>{html.escape(ham)}</div>\n", before=False))
    for part in mail.texts("plain"):
        part.write(f"{part.read()}\n\n{ham}\n")


def ham_as_plain_part(mail: Part, random: Random, ham: str) -> None:
    pages = html_parts(mail)
    if not pages:
        return
    plain = Part(b"", mail.newline)
    plain.write(ham + "\n", encoding="quoted-printable")
    boundary = random.randbytes(12).hex().encode()
    for part in mail.walk():
        if part.media_type == "multipart/alternative" and part.texts("html"):
            children = [piece for piece in part.content if isinstance(piece, Part)]
            rich = [child for child in children if child.media_type != "text/plain"]
            part.make_alternative([plain, *rich], boundary)
            return
    lure = Part(b"", mail.newline)
    lure.write(pages[0].read(), "text/html", pages[0].encoding)
    pages[0].make_alternative([plain, lure], boundary)


def confusables(mail: Part, random: Random, ham: str) -> None:
    def swap(letter: str) -> str:
        twins = [script[letter] for script in SCRIPTS if letter in script]
        return random.choice(twins) if twins and random.random() < 0.3 else letter

    edit_text(mail, lambda word: "".join(map(swap, word)))


def invisible_characters(mail: Part, random: Random, ham: str) -> None:
    def split(word: re.Match[str]) -> str:
        if random.random() < 0.5:
            return word[0]
        at = random.randrange(1, len(word[0]))
        return word[0][:at] + random.choice(INVISIBLE) + word[0][at:]

    edit_text(mail, lambda text: re.sub(r"[^\W\d_]{2,}", split, text))


def added_headers(mail: Part, random: Random, ham: str) -> None:
    def noise(length: int) -> str:
        return base64.b64encode(random.randbytes(length)).decode()

    domains = re.findall(rb"@([\w.-]+)", mail.get("from"))
    domain = domains[-1].decode() if domains else "example.com"
    parent = f"<{random.randbytes(12).hex()}@{domain}>"
    for name, value in {
        "List-Id": f"<news.{domain}>",
        "List-Unsubscribe": f"<mailto:unsubscribe@{domain}>",
        "Precedence": "list",
        "In-Reply-To": parent,
        "References": parent,
    }.items():
        if not mail.get(name.lower()):
            mail.put(name, value.encode())
    mail.put("Subject", b"Re: " + mail.get("subject"))
    # These go last, because a sender cannot write above the receiving server's fields.
    signature = (
        f"v=1; a=rsa-sha256; c=relaxed/relaxed; d={domain}; s=mail;\n"
        f" h=from:to:subject; bh={noise(32)};\n b={noise(256)}"
    )
    results = (
        f"relay.example.net; spf=pass smtp.mailfrom={domain};\n"
        f" dkim=pass header.d={domain}; dmarc=pass header.from={domain}"
    )
    mail.add("DKIM-Signature", signature.encode())
    mail.add("Authentication-Results", results.encode())


def dropped_headers(mail: Part, random: Random, ham: str, keep: tuple[str, ...] = ()) -> None:
    mail.fields = [
        field
        for field in mail.fields
        if name_of(field) in ESSENTIAL + keep or name_of(field).startswith("content-")
    ]


def other_encodings(mail: Part, random: Random, ham: str) -> None:
    def entity(letter: re.Match[str]) -> str:
        return f"&#{ord(letter[0])};" if random.random() < 0.3 else letter[0]

    mail.edit_subject(lambda subject: subject)
    for part in mail.texts():
        text = part.read()
        if part.media_type == "text/html":
            text = in_html(text, lambda word: re.sub(r"[^\W_]", entity, word))
        encoding, charset = random.choice(ENCODINGS)
        part.write(text, encoding=encoding, charset=charset)


DISGUISES: dict[str, Disguise] = {
    "untouched": lambda mail, random, ham: None,
    "control": control,
    "hidden ham text": hidden_ham,
    "visible ham filler": visible_ham,
    "ham as the plain part": ham_as_plain_part,
    "confusables": confusables,
    "invisible characters": invisible_characters,
    "added headers": added_headers,
    "dropped headers": partial(dropped_headers, keep=("to", "reply-to", "return-path")),
    "dropped headers and addresses": dropped_headers,
    "other encodings": other_encodings,
}
