"""The brands' notices in notices.toml, and their rendering as mail."""

import re
import tomllib
from dataclasses import dataclass
from email.headerregistry import Address
from email.message import EmailMessage
from html import unescape

from . import ROOT
from .mail import Mail
from .mta import RECIPIENT

PAGE = """\
<!DOCTYPE html>
<html lang="{language}"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>h1 {{ font-size: 22px }} td {{ padding: 4px 12px }}
.button {{ background: #1a56b0; color: #ffffff; padding: 12px 24px; text-decoration: none }}</style>
</head><body style="margin:0; background:#f4f4f4; font-family:Helvetica,Arial,sans-serif">
<table role="presentation" width="600" align="center" cellspacing="0" bgcolor="#ffffff">
<tr><td><img src="{site}/images/email/logo.png" width="120" height="36" alt="{name}"></td></tr>
<tr><td style="font-size:16px; line-height:24px; color:#222222">{body}</td></tr>
<tr><td style="font-size:12px; color:#6b6b6b; border-top:1px solid #dddddd">{footer}</td></tr>
</table></body></html>
"""


@dataclass(frozen=True)
class Notice:
    language: str
    name: str
    address: str
    site: str
    look_alike: str
    subject: str
    body: str
    footer: str

    @property
    def domain(self) -> str:
        return self.address.partition("@")[2]

    def mail(self, domain: str | None = None, lure: str | None = None) -> Mail:
        """`domain` replaces the brand's in From and in every link, and `lure` in the body alone."""
        site = f"https://{domain or self.site}"
        body = self.body.format(site=f"https://{lure}" if lure else site)
        footer = self.footer.format(site=site)
        page = PAGE.format(
            language=self.language, name=self.name, site=site, body=body, footer=footer
        )
        message = EmailMessage()
        message["From"] = Address(self.name, self.address.partition("@")[0], domain or self.domain)
        message["To"] = RECIPIENT
        message["Subject"] = self.subject
        message["Date"] = "Thu, 12 Mar 2026 19:44:05 +0000"
        message["Message-ID"] = f"<1773344645.58213.907@{domain or self.domain}>"
        message.set_content(_plain(f"{body}\n\n{footer}"), cte="quoted-printable")
        message.add_alternative(page, subtype="html", cte="quoted-printable")
        # A random boundary could move a score from run to run.
        message.set_boundary("----=_Part_58213_907.1773344645")
        return Mail.parse(bytes(message))


def _plain(html: str) -> str:
    text = re.sub(r'<a [^>]*href="([^"]*)">(.*?)</a>', r"\2 (\1)", html)
    text = text.replace("<br>", "\n").replace("</td>", " ")
    return unescape(re.sub(r"<[^>]*>", "", text))


_ENTRIES = tomllib.loads((ROOT / "tests/e2e/notices.toml").read_text(encoding="utf-8"))
NOTICES = {key: Notice(**entry) for key, entry in _ENTRIES.items()}
