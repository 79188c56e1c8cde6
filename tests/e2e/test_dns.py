"""When Weir asks DNS, when it does not, and what it does with no answer."""

from collections.abc import Iterator

import pytest

from harness.dnsmasq import Dns, RefusingDns, resolving_at, silent_server
from harness.mail import Mail
from harness.postfix import Postfix
from harness.senders import BRAND, FIRM, STRANGER
from harness.signing import sign
from harness.verdicts import assert_accepted, reasons, results
from harness.weir import Weir


@pytest.fixture(params=["refusing", "silent"])
def broken_port(request: pytest.FixtureRequest) -> Iterator[int]:
    if request.param == "silent":
        with silent_server() as port:
            yield port
    else:
        with RefusingDns() as server:
            yield server.port


@pytest.mark.parametrize("is_signed", [True, False], ids=["signed", "unsigned"])
def test_broken_dns_condemns_nobody(
    postfix: Postfix, broken_port: int, receipt: Mail, is_signed: bool
) -> None:
    settings = {"auth.enforce_dmarc": True, "auth.timeout_ms": 300}
    with Weir(settings, resolving_at(broken_port)) as weir:
        delivered = BRAND.deliver(postfix, sign(receipt, BRAND.domain) if is_signed else receipt)
        assert weir.metric("weir_errors_total", kind="dns") == 1
    found = reasons(delivered)
    assert found["DNS_FAILED"] == 0
    assert not {"BRAND_FORGED", "BRAND_PROVEN", "SENDER_UNPROVEN", "DMARC_FAIL"} & found.keys()
    assert f"spf=temperror {BRAND.domain}" in results(delivered)


@pytest.mark.usefixtures("weir")
@pytest.mark.parametrize("selector", ["rsa", "absent"])
def test_answers_are_cached(postfix: Postfix, dns: Dns, ham: Mail, selector: str) -> None:
    signed = sign(ham, FIRM.domain, selector=selector)
    first = FIRM.deliver(postfix, signed)
    asked = dns.queries()
    assert {"example.org", "_dmarc.example.org", f"{selector}._domainkey.example.org"} <= set(asked)
    assert results(FIRM.deliver(postfix, signed)) == results(first)
    assert dns.queries() == asked


@pytest.mark.usefixtures("weir")
def test_spf_is_asked_for_before_data(postfix: Postfix, dns: Dns, ham: Mail) -> None:
    with postfix.connect() as client:
        client.begin(FIRM.mailbox)
        dns.wait_for("the SPF query", lambda: FIRM.domain in dns.queries())
        assert f"spf=pass {FIRM.domain}" in results(postfix.delivered(client.finish(ham)))


def test_no_query_is_made_while_dns_is_off(postfix: Postfix, dns: Dns, ham: Mail) -> None:
    settings = {"auth.ip_blocklists": ["bl.example"], "auth.domain_blocklists": ["bl.example"]}
    signed = sign(ham, FIRM.domain)
    with Weir(settings, {**dns.env, "WEIR_AUTH__DNS": "false"}):
        assert_accepted(FIRM.deliver(postfix, signed), signed)
    assert dns.queries() == []


def test_users_who_log_in_are_not_checked_but_their_junk_is_counted(
    postfix: Postfix, dns: Dns, weir: Weir, ham: Mail, phish: Mail
) -> None:
    for login, mail in (("dana", sign(ham, FIRM.domain)), ("robin", phish)):
        with postfix.connect(STRANGER.address, login=login) as client:
            assert postfix.delivered(client.submit(mail)) == mail
    assert [verdict["origin"] for verdict in weir.verdicts(2)] == ["authenticated"] * 2
    assert dns.queries() == []
    assert weir.metric("weir_outgoing_junk_total", login="robin") == 1
    assert weir.metric("weir_outgoing_junk_total") == 1
