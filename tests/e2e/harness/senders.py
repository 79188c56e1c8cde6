"""Sending domains, each with a mail server and the DNS records that vouch for it."""

from dataclasses import dataclass

from .mail import Mail
from .network import OUTSIDER
from .postfix import Postfix
from .signing import key_records


@dataclass(frozen=True)
class Sender:
    domain: str
    address: str
    policy: str = "reject"

    @property
    def mailbox(self) -> str:
        return f"bounces@{self.domain}"

    def records(self) -> dict[str, str]:
        return {
            self.domain: f"v=spf1 ip4:{self.address} -all",
            f"_dmarc.{self.domain}": f"v=DMARC1; p={self.policy}",
            **key_records(self.domain),
        }

    def send(self, postfix: Postfix, mail: Mail, envelope: str | None = None) -> str:
        """Returns the queue id."""
        with postfix.connect(self.address, f"mail.{self.domain}") as client:
            client.begin(envelope or self.mailbox)
            return client.finish(mail)

    def deliver(self, postfix: Postfix, mail: Mail, envelope: str | None = None) -> Mail:
        return postfix.delivered(self.send(postfix, mail, envelope))


def records(*senders: Sender) -> dict[str, str]:
    return {name: text for sender in senders for name, text in sender.records().items()}


# The author of the ham sample.
FIRM = Sender("example.org", OUTSIDER)
BRAND = Sender("paypal.com", "192.0.2.80")
STRANGER = Sender("example.net", "203.0.113.66")
FORWARDER = Sender("alumni-forwarding.org", "198.51.100.7")
FREE_MAIL = Sender("outlook.com", "192.0.2.81")
FREE_HOST = Sender("notices.firebaseapp.com", "192.0.2.82")
EVERYONE = (FIRM, BRAND, STRANGER, FORWARDER, FREE_MAIL, FREE_HOST)
