"""What Weir believes of the servers and milters that saw a message first."""

from smtplib import SMTPDataError

import pytest

from harness.dnsmasq import Dns
from harness.mail import Mail
from harness.postfix import Postfix
from harness.senders import BRAND, FIRM, STRANGER, Sender
from harness.verdicts import action, reasons, results
from harness.weir import Settings, Weir

RELAY = Sender("backup.example.com", "198.51.100.20")
RELAYS = {"auth.relays": [RELAY.address]}
TRUSTED = {"auth.trusted_authserv_ids": [RELAY.domain]}
STRIPPED = {"auth.earlier_milter_strips_forgeries": True}


def received_from(sender: Sender, mail: Mail) -> Mail:
    name = f"mail.{sender.domain}"
    line = (
        f"Received: from {name} ({name} [{sender.address}])\n"
        f"\tby {RELAY.domain} (Postfix) with ESMTP id 4F1A2B; Thu, 12 Mar 2026 19:44:09 +0000"
    )
    return mail.below(line.encode())


@pytest.mark.parametrize(
    ("settings", "client", "counts"),
    [
        pytest.param(RELAYS | TRUSTED, RELAY, True, id="from a relay"),
        pytest.param(STRIPPED | TRUSTED, STRANGER, True, id="forgeries stripped"),
        pytest.param(RELAYS | TRUSTED, STRANGER, False, id="past the relay"),
        pytest.param(TRUSTED, RELAY, False, id="no relay listed"),
        pytest.param(RELAYS | {"auth.trusted_authserv_ids": ["other"]}, RELAY, False, id="other"),
    ],
)
def test_upstream_results_count_only_where_they_cannot_be_forged(
    postfix: Postfix, dns: Dns, receipt: Mail, settings: Settings, client: Sender, counts: bool
) -> None:
    claim = f"dkim=pass header.d={BRAND.domain}; dmarc=pass header.from={BRAND.domain}"
    field = f"Authentication-Results: {RELAY.domain}; {claim}".encode()
    with Weir(settings, dns.env):
        found = reasons(client.deliver(postfix, received_from(STRANGER, receipt).below(field)))
    assert ("BRAND_PROVEN" in found, "BRAND_FORGED" in found) == (counts, not counts)


def test_spf_is_for_the_hop_before_the_relay(postfix: Postfix, dns: Dns, ham: Mail) -> None:
    def spf(client: Sender, mail: Mail) -> str:
        return results(client.deliver(postfix, mail, FIRM.mailbox))[0].split()[0]

    from_firm = received_from(FIRM, ham)
    with Weir(RELAYS, dns.env):
        assert spf(RELAY, from_firm) == "spf=pass"
        assert spf(RELAY, received_from(STRANGER, ham)) == "spf=fail"
        # A stranger can type any Received line.
        assert spf(RELAY, received_from(STRANGER, from_firm)) == "spf=fail"
        assert spf(STRANGER, from_firm) == "spf=fail"


def test_a_block_is_for_the_hop_before_the_relay(postfix: Postfix, dns: Dns, ham: Mail) -> None:
    from_firm = received_from(FIRM, ham)
    with Weir({**RELAYS, "block.networks": ["203.0.113.0/24"]}, dns.env) as weir:
        with pytest.raises(SMTPDataError):
            RELAY.send(postfix, received_from(STRANGER, from_firm), FIRM.mailbox)
        [verdict] = weir.verdicts()
        assert verdict["client"] == STRANGER.address
        assert "BLOCKED" in verdict["reasons"]
        assert action(RELAY.deliver(postfix, from_firm, FIRM.mailbox)) == "accept"
