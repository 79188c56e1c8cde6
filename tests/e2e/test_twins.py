"""A brand's notice and its forgeries have the same words, so only the sender tells them apart."""

from collections.abc import Iterator
from itertools import cycle

import pytest

from harness.dnsmasq import Dns
from harness.mail import Mail
from harness.notices import NOTICES, Notice
from harness.postfix import Postfix
from harness.senders import BRAND, FORWARDER, STRANGER, Sender, records
from harness.signing import sign
from harness.verdicts import action, results
from harness.weir import Weir

# Made up, and with nothing in them to raise suspicion.
STRANGE_DOMAINS = ["harlowbrookjoinery.com", "velmoria.net", "studio-kestrane.org"]
STRANGERS = {
    notice: Sender(domain, STRANGER.address)
    for notice, domain in zip(NOTICES.values(), cycle(STRANGE_DOMAINS))
}

pytestmark = pytest.mark.parametrize("notice", NOTICES.values(), ids=list(NOTICES))


def brand(notice: Notice) -> Sender:
    return Sender(notice.domain, BRAND.address)


def imitator(notice: Notice) -> Sender:
    return Sender(notice.look_alike, STRANGER.address)


@pytest.fixture(scope="module", autouse=True)
def servers() -> Iterator[None]:
    senders = [*map(brand, NOTICES.values()), *map(imitator, NOTICES.values())]
    with Dns(records(*senders, *STRANGERS.values(), FORWARDER)) as dns, Weir(env=dns.env):
        yield


def assert_judged(delivered: Mail, dmarc: str, *, is_junk: bool) -> None:
    assert any(result.startswith(f"dmarc={dmarc} ") for result in results(delivered))
    grounds = delivered.values("X-Weir-Verdict") + delivered.values("X-Weir-Reasons")
    assert (action(delivered) != "accept") == is_junk, " ".join(" ".join(grounds).split())


def assert_flagged_though_signed(postfix: Postfix, notice: Notice, sender: Sender) -> None:
    mail = sign(notice.mail(sender.domain), sender.domain)
    assert_judged(sender.deliver(postfix, mail), "pass", is_junk=True)


def test_the_real_one_is_accepted(postfix: Postfix, notice: Notice) -> None:
    mail = sign(notice.mail(), notice.domain)
    assert_judged(brand(notice).deliver(postfix, mail), "pass", is_junk=False)


@pytest.mark.parametrize("envelope", ["kept", "rewritten"])
def test_it_is_accepted_after_forwarding(postfix: Postfix, notice: Notice, envelope: str) -> None:
    rewritten = f"SRS0=k3Tq=7D={notice.domain}=bounces@{FORWARDER.domain}"
    sender = brand(notice).mailbox if envelope == "kept" else rewritten
    mail = sign(notice.mail(), notice.domain)
    assert_judged(FORWARDER.deliver(postfix, mail, sender), "pass", is_junk=False)


def test_a_forged_from_is_flagged(postfix: Postfix, notice: Notice) -> None:
    stranger = STRANGERS[notice]
    mail = notice.mail(lure=stranger.domain)
    assert_judged(stranger.deliver(postfix, mail), "fail", is_junk=True)


def test_a_look_alike_domain_is_flagged(postfix: Postfix, notice: Notice) -> None:
    assert_flagged_though_signed(postfix, notice, imitator(notice))


def test_the_name_on_a_strangers_domain_is_flagged(postfix: Postfix, notice: Notice) -> None:
    assert_flagged_though_signed(postfix, notice, STRANGERS[notice])
