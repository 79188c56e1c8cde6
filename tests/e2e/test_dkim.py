"""Weir and dkimpy agree on signatures, whatever the MTA and the milter protocol do to the bytes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pytest

from harness.dnsmasq import Dns
from harness.mail import Mail
from harness.postfix import Postfix
from harness.senders import BRAND, FIRM
from harness.sendmail import Sendmail
from harness.signing import sign, verifies
from harness.verdicts import results
from harness.weir import run_json

Change = Callable[[Mail], Mail]


class HeadersOnly(Mail):
    """Lacks even the empty line that would start a body."""

    def __bytes__(self) -> bytes:
        return super().__bytes__().removesuffix(b"\n")


def subject(rest: bytes) -> Change:
    return lambda mail: mail.without("Subject").with_fields(b"Subject:" + rest)


def more_text(text: bytes) -> Change:
    return lambda mail: replace(mail, body=mail.body + text)


def tampered(mail: Mail) -> Mail:
    return replace(mail, body=mail.body.replace(b"e", b"a", 1))


SHAPES: dict[str, Change] = {
    "plain": lambda mail: mail,
    "folded": subject(b" Notes from\n\tThursday's \n   meeting"),
    "folded at the colon": subject(b"\n Notes"),
    "no space": subject(b"Notes"),
    "two spaces": subject(b"  Notes"),
    "tab": subject(b"\tNotes"),
    "8-bit subject": subject(" Grüße aus Köln".encode()),
    "8-bit body": more_text("Grüße, 会議\n".encode() + b"caf\xe9\n"),
    "dots": more_text(b".\n..two\n"),
    "spaces that end lines": more_text(b"one \t\n \ntwo \n"),
    "empty last lines": more_text(b"\n\n"),
    "a space as the last line": more_text(b" \n"),
    "300 KB": lambda mail: mail.padded_to(300_000),
    "empty body": lambda mail: replace(mail, body=b""),
    "no body": lambda mail: HeadersOnly(mail.fields, b""),
}
DAMAGE: dict[str, Change] = {
    "body changed": tampered,
    "body extended": more_text(b"One more line.\n"),
    "subject changed": subject(b" Other notes"),
}
each_form = pytest.mark.parametrize("form", ["simple/simple", "relaxed/relaxed"])


@pytest.fixture
def passes(postfix: Postfix, dns: Dns, weir: object) -> Callable[[Mail], bool]:
    """The verdict, on which the two must agree."""

    def compare(mail: Mail) -> bool:
        is_valid = verifies(mail, dns)
        word = "pass" if is_valid else "fail"
        assert f"dkim={word} {FIRM.domain}" in results(FIRM.deliver(postfix, mail))
        return is_valid

    return compare


@each_form
@pytest.mark.parametrize("shape", SHAPES)
def test_an_intact_message_passes(
    passes: Callable[[Mail], bool], ham: Mail, shape: str, form: str
) -> None:
    assert passes(sign(SHAPES[shape](ham), FIRM.domain, form=form))


@each_form
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_changed_message_fails(
    passes: Callable[[Mail], bool], ham: Mail, damage: str, form: str
) -> None:
    assert not passes(DAMAGE[damage](sign(ham, FIRM.domain, form=form)))


@each_form
def test_new_spacing_breaks_only_the_simple_form(
    passes: Callable[[Mail], bool], ham: Mail, form: str
) -> None:
    signed = sign(subject(b" Notes")(ham), FIRM.domain, form=form)
    assert passes(subject(b"  Notes")(signed)) == (form == "relaxed/relaxed")


@each_form
def test_ed25519(passes: Callable[[Mail], bool], ham: Mail, form: str) -> None:
    signed = sign(ham, FIRM.domain, form=form, algorithm="ed25519-sha256")
    assert passes(signed)
    assert not passes(tampered(signed))


@pytest.mark.usefixtures("weir")
def test_the_simple_form_through_sendmail(sendmail: Sendmail, dns: Dns, ham: Mail) -> None:
    signed = sign(subject(b"  Notes from\n\tThursday")(ham), FIRM.domain, form="simple/simple")
    assert verifies(signed, dns)
    assert f"dkim=pass {FIRM.domain}" in results(sendmail.deliver(signed))


@each_form
# A Maildir keeps mail with bare line feeds.
@pytest.mark.parametrize("line_end", [b"\r\n", b"\n"], ids=["CRLF", "LF"])
def test_scan_verifies_only_when_asked(
    dns: Dns, receipt: Mail, tmp_path: Path, line_end: bytes, form: str
) -> None:
    def is_proven(mail: Mail, *flags: str) -> bool:
        file = tmp_path / "message.eml"
        file.write_bytes(bytes(mail).replace(b"\n", line_end))
        [verdict] = run_json("scan", *flags, file, env=dns.env)
        return any(reason["name"] == "BRAND_PROVEN" for reason in verdict["reasons"])

    signed = sign(receipt, BRAND.domain, form=form)
    assert not is_proven(signed)
    assert dns.queries() == []
    assert is_proven(signed, "--dns")
    assert not is_proven(tampered(signed), "--dns")
