"""Made-up senders for generated mail: brands, small firms, colleagues and forgers."""

from __future__ import annotations

import random
import string
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

TABLES = Path(__file__).resolve().parent.parent / "tables"
COUNTRIES = {"en": "com", "pt": "br", "ja": "jp", "zh": "cn", "sv": "se"}
MAILBOXES = ["noreply", "no-reply", "service", "info", "alerts", "support", "hello", "billing"]
SUBDOMAINS = ["", "", "", "mail.", "email.", "e.", "info.", "account.", "notify.", "news."]
ROLES = ["", "", "", "", " Support", " Team", " Security", " Service", " Billing"]
PAGES = ["account", "login", "orders", "help", "billing", "verify", "track", "view", "settings"]
SOCIAL = ["facebook.com", "instagram.com", "x.com", "linkedin.com", "youtube.com", "apps.apple.com"]
FREE_MAIL = ["gmail.com", "gmail.com", "outlook.com", "hotmail.com", "yahoo.com", "gmx.de"]
MAILERS = ["sendgrid.net", "amazonses.com", "mandrillapp.com", "list-manage.com", "mailgun.org"]


def table(name: str) -> list[str]:
    lines = (TABLES / name).read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


class Brand(NamedTuple):
    name: str
    sector: str
    domains: list[str]


@dataclass
class Sender:
    name: str
    address: str
    link: Callable[[], str]
    brand: str = ""
    envelope: str = ""
    reply_to: str = ""
    other_links: list[str] = field(default_factory=list)
    must_link: bool = False


class Cast:
    def __init__(self, source: random.Random) -> None:
        self.random, self.pick = source, source.choice
        self.hosts, self.shorteners = table("free-hosting.txt"), table("shorteners.txt")
        self.cheap_endings = table("risky-tlds.txt")
        shared = {*self.hosts, *table("free-mail.txt"), *table("click-trackers.txt")}
        self.brands = [
            Brand(name, entry["sector"], [d for d in entry["domains"] if d not in shared])
            for name, entry in tomllib.loads((TABLES / "brands.toml").read_text()).items()
            if entry["domains"][0] not in shared
        ]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def word(self) -> str:
        count = self.random.randint(2, 4)
        return "".join(self.pick("bcdfglmnprstv") + self.pick("aeiou") for _ in range(count))

    def code(self, length: int) -> str:
        return "".join(self.random.choices(string.ascii_lowercase + string.digits, k=length))

    def person(self) -> str:
        return f"{self.word().title()} {self.word().title()}"

    def domain(self, label: str = "") -> str:
        ending = self.pick(["com"] * 6 + ["net", "org", "io", "de", "fr", "co.uk", "com.br", "jp"])
        return f"{label or self.word()}.{ending}"

    def links_to(self, *hosts: str) -> Callable[[], str]:
        def link() -> str:
            page = self.pick(PAGES)
            paths = [page, f"{page}/{self.code(10)}", f"{page}?id={self.code(24)}", self.code(30)]
            return f"https://{self.pick(hosts)}/{self.pick(paths)}"

        return link

    def brand(self, sector: str, language: str) -> Brand:
        peers = [brand for brand in self.brands if brand.sector == sector]
        ending = "." + COUNTRIES.get(language, language)
        return self.pick([b for b in peers if any(d.endswith(ending) for d in b.domains)] or peers)

    def company(self, name: str, domain: str, site: str) -> Sender:
        hosts = self.pick([[f"www.{site}"], [site], [f"click.e.{domain}"], [f"links.{domain}"]])
        hosts = [f"{self.code(6)}.{self.pick(MAILERS)}"] if self.chance(0.2) else hosts
        hosts += [self.domain()] if self.chance(0.06) else []
        address = f"{self.pick(MAILBOXES)}@{self.pick(SUBDOMAINS)}{domain}"
        sender = Sender(name + self.pick(ROLES), address, self.links_to(*hosts), name)
        sender.envelope = f"{self.code(16)}@{self.pick([f'bounce.{domain}'] * 12 + MAILERS)}"
        sender.reply_to = f"help@{site}" if self.chance(0.3) else ""
        social = self.random.sample(SOCIAL, self.pick([0, 0, 3, 4]))
        sender.other_links = [f"https://{host}/{domain.split('.')[0]}" for host in social]
        return sender

    def owner(self, brand: Brand) -> Sender:
        domain = brand.domains[0] if self.chance(0.7) else self.pick(brand.domains)
        return self.company(brand.name, domain, brand.domains[0])

    def firm(self) -> Sender:
        """One that is in no table. Some send through a platform, under its domain."""
        name = self.pick([self.word().title(), self.person()])
        site = self.domain(name.replace(" ", "").lower())
        return self.company(name, self.domain() if self.chance(0.15) else site, site)

    def colleague(self) -> Sender:
        name = self.person()
        first, last = name.lower().split()
        mailbox = self.pick([first, f"{first}.{last}", first[0] + last, f"{last}{self.code(2)}"])
        mailbox = self.word() + self.code(2) if self.chance(0.15) else mailbox
        domain = self.pick(FREE_MAIL) if self.chance(0.35) else self.domain()
        site = self.pick([self.domain(), "docs.google.com", "zoom.us", f"www.{domain}"])
        return Sender(name, f"{mailbox}@{domain}", self.links_to(site))

    def throwaway(self) -> str:
        return self.pick([self.domain()] * 3 + [f"{self.word()}.{self.pick(self.cheap_endings)}"])

    def stranger(self, brand: Brand | None, domain: str = "") -> Sender:
        domain = domain or (self.pick(FREE_MAIL) if self.chance(0.2) else self.throwaway())
        elsewhere = [self.throwaway(), f"{self.word()}.{self.pick(self.hosts)}"]
        elsewhere += [self.throwaway(), self.pick(self.shorteners)]
        host = domain if self.chance(0.5) and domain not in FREE_MAIL else self.pick(elsewhere)
        address = f"{self.pick([*MAILBOXES, self.word(), self.word(), self.code(8)])}@{domain}"
        sender = Sender(self.person(), address, self.links_to(host), brand.name if brand else "")
        sender.reply_to = f"{self.word()}@{self.pick(FREE_MAIL)}" if self.chance(0.1) else ""
        return sender

    def look_alike(self, domain: str) -> str:
        label = domain.split(".")[0]
        at = self.random.randrange(len(label))
        swapped = label.replace("l", "1").replace("o", "0").replace("m", "rn")
        labels = [label[:at] + label[at] + label[at:], f"{label}-{self.pick(PAGES)}"]
        labels += [f"{self.pick(PAGES)}-{label}", *([swapped] if swapped != label else [])]
        return self.pick([*map(self.domain, labels), f"{domain}.{self.throwaway()}"])

    def forger(self, brand: Brand) -> Sender:
        real = brand.domains[0]
        trick = self.pick(["own domain", "own domain", "look-alike", "forged"])
        sender = self.stranger(brand, self.look_alike(real) if trick == "look-alike" else "")
        sender.name = brand.name + self.pick(ROLES)
        if trick == "forged":
            sender.address, sender.must_link = f"{self.pick(MAILBOXES)}@{real}", True
        if self.chance(0.3):
            sender.other_links = [f"https://www.{real}/{page}" for page in ("privacy", "help")]
        return sender
