"""Make training mail from the model-written texts in texts/.

    generate.py OUT [SEED]

Each notice comes out from its real sender and from forgers, in the same words, so that the
model learns to tell them apart by identity. OUT gets ham/, spam/, phish/ and catalogue.tsv.
Domains other than the brands' own are made up; never resolve them.
"""

from __future__ import annotations

import html
import random
import re
import sys
import tomllib
from collections.abc import Iterator
from email.headerregistry import Address
from email.message import EmailMessage
from pathlib import Path
from typing import Any

from senders import Cast, Sender

Text = dict[str, Any]
TEXTS = Path(__file__).resolve().parent / "texts"
LINK = re.compile(r"\[([^\]]+)\]")
SENTENCE_END = re.compile(r"(?<=[.?!])\s+")
AMOUNTS = {
    "en": "${}.{}",
    "pt": "R$ {},{}",
    "ja": "{}{}円",
    "zh": "¥{}.{}",
    "pl": "{},{} zł",
    "ru": "{}{} ₽",
    "tr": "{},{} TL",
    "sv": "{},{} kr",
}
FRAMES = [
    "<html><body>{}</body></html>",
    '<div dir="ltr">{}</div>',
    '<!DOCTYPE html><html><head><meta charset="utf-8"></head><body style="margin:0">'
    '<table width="600" align="center" role="presentation"><tr><td>{}</td></tr></table>'
    "</body></html>",
]


class Writer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.cast = Cast(self.random)

    def blanks(self, sender: Sender, language: str) -> dict[str, object]:
        number, recipient, domain = self.random.randint, self.cast.person(), self.cast.domain()
        return {
            "brand": sender.brand,
            "sender": sender.name,
            "name": recipient.split()[0],
            "email": f"{recipient.replace(' ', '.').lower()}@{domain}",
            "domain": domain,
            "amount": AMOUNTS.get(language, "{},{} €").format(number(3, 900), number(10, 99)),
            "number": number(10_000, 999_999_999),
            "code": number(100_000, 999_999),
            "date": f"{number(1, 28)}/{number(1, 12)}/{number(2020, 2026)}",
            "last4": number(1000, 9999),
            "city": self.random.choice(["London", "Berlin", "São Paulo", "Chicago", "Madrid"]),
            "device": self.random.choice(["Chrome on Windows", "iPhone", "Android", "Firefox"]),
            "phone": f"+1 {number(200, 899)} 555 01{number(10, 99)}",
            "year": number(2020, 2026),
        }

    def write(self, text: Text, sender: Sender, language: str, footer: str = "") -> bytes:
        blanks = self.blanks(sender, language)
        message = EmailMessage()
        message["Return-Path"] = f"<{sender.envelope or sender.address}>"
        name = text.get("name", "{sender}").format_map(blanks)
        message["From"] = Address(name, addr_spec=sender.address)
        if sender.reply_to:
            message["Reply-To"] = sender.reply_to
        message["To"] = blanks["email"]
        message["Subject"] = text["subject"].format_map(blanks)
        body = f"{text['body']}\n\n{footer}".format_map(blanks).strip()
        # A forger needs somewhere to send the reader.
        if sender.must_link and not LINK.search(body):
            body += f"\n\n[{sender.brand}]"
        if self.random.random() < (0.9 if LINK.search(body) else 0.4):
            message.set_content(self.as_html(body, sender), subtype="html")
        else:
            message.set_content(LINK.sub(lambda label: f"{label[1]}: {sender.link()}", body))
        return message.as_bytes()

    def as_html(self, body: str, sender: Sender) -> str:
        linked = LINK.sub(lambda m: f'<a href="{sender.link()}">{m[1]}</a>', html.escape(body))
        page = "".join(f"<p>{part}</p>\n" for part in linked.split("\n\n"))
        if sender.brand and self.random.random() < 0.6:
            page = f'<a href="{sender.link()}"><img src="{sender.link()}.png"></a>{page}'
        page += "".join(f'<a href="{url}"><img src="{url}.png"></a>' for url in sender.other_links)
        return self.random.choice(FRAMES).format(page)

    def genuine(self, language: str, texts: Text) -> Iterator[tuple[str, str, str, bytes]]:
        """Yields label, slice, group and message."""
        cast = self.cast
        for kind in ("notice", "promo"):
            for text in texts[kind]:
                brand = cast.brand(text["sector"], language)
                senders = [("ham", kind, sender) for sender in (cast.owner(brand), cast.firm())]
                senders.append(("ham", kind, cast.owner(cast.brand(text["sector"], language))))
                if kind == "notice":
                    senders += [("phish", "twin", cast.forger(brand)) for _ in range(2)]
                for label, slice_, sender in senders:
                    footer = self.random.choice([*texts["footers"], ""])
                    yield label, slice_, text["subject"], self.write(text, sender, language, footer)
        # Quick notes are cut from the letters, since short mail is otherwise nearly all junk.
        notes = [
            {**text, "body": self.random.choice(SENTENCE_END.split(text["body"]))}
            for text in texts["letter"] * 2
        ]
        for text in texts["letter"] * 2 + notes:
            yield "ham", "letter", text["subject"], self.write(text, cast.colleague(), language)

    def junk(self, texts: Text) -> Iterator[tuple[str, str, str, bytes]]:
        for kind, label in (("lure", "phish"), ("spam", "spam")):
            for text in texts[kind] * 3:
                language = text["language"]
                brand = self.cast.brand(text["sector"], language) if "sector" in text else None
                sender = self.cast.stranger(brand)
                yield label, text["kind"], text["subject"], self.write(text, sender, language)


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    out, writer = Path(sys.argv[1]), Writer(int(sys.argv[2]) if sys.argv[2:] else 1)
    rows: list[str] = []
    for file in sorted(TEXTS.glob("*.toml")):
        texts = tomllib.loads(file.read_text())
        mail = writer.junk(texts) if file.stem == "junk" else writer.genuine(file.stem[:2], texts)
        for label, slice_, group, message in mail:
            path = f"{label}/generated-{len(rows):05}.eml"
            (out / label).mkdir(parents=True, exist_ok=True)
            (out / path).write_bytes(message)
            rows.append("\t".join([path, label, slice_, "generated", group, "generated"]) + "\n")
    (out / "catalogue.tsv").write_text("".join(rows))


if __name__ == "__main__":
    main()
