"""The Authentication-Results that Weir writes, and those that it removes."""

import pytest

from harness.mail import Mail
from harness.mta import HOST_NAME, Mta, is_stamp
from harness.postfix import Postfix
from harness.senders import FIRM, STRANGER
from harness.signing import sign
from harness.verdicts import results

pytestmark = pytest.mark.usefixtures("weir")

NAME = "Authentication-Results"
CLAIM = "dkim=pass header.d=paypal.com"


def test_the_results_stand_above_the_received_line(mta: Mta, ham: Mail) -> None:
    queue_id = mta.send(sign(ham, FIRM.domain))
    stored = mta.wait_for("the delivery", lambda: mta.stored(queue_id))
    assert results(stored) == [f"{name}=pass {FIRM.domain}" for name in ("spf", "dkim", "dmarc")]
    [ours] = [at for at, field in enumerate(stored.fields) if field.startswith(NAME.encode())]
    [received] = [at for at, field in enumerate(stored.fields) if is_stamp(field, queue_id)]
    assert ours < received


def test_failures_are_written_too(postfix: Postfix, ham: Mail) -> None:
    delivered = STRANGER.deliver(postfix, ham, FIRM.mailbox)
    assert results(delivered) == ["spf=fail example.org", "dkim=none", "dmarc=fail example.org"]


def test_forged_copies_go_and_those_of_other_servers_stay(mta: Mta, ham: Mail) -> None:
    forged = [
        f"{NAME}: {HOST_NAME}; {CLAIM}",
        f"{NAME.upper()}: {HOST_NAME.upper()}; {CLAIM}",
        f'{NAME.lower()}:"{HOST_NAME}"; {CLAIM}',
        f"{NAME}: (checked; (twice)) {HOST_NAME} (here); {CLAIM}",
        f"{NAME}:\n\t{HOST_NAME}. 1;\n\t{CLAIM}",
    ]
    foreign = [
        "mx.example.net; spf=pass smtp.mailfrom=example.org",
        f"{HOST_NAME}.example.net; dkim=none",
        f"({HOST_NAME}) relay.example.net; none",
    ]
    # They alternate, because each deletion shifts the positions of the fields after it.
    fields = forged.copy()
    for at, value in enumerate(foreign):
        fields.insert(2 * at + 1, f"{NAME}: {value}")
    delivered = mta.deliver(ham.below(*(field.encode() for field in fields)))
    assert "dkim=none" in results(delivered)
    assert delivered.values(NAME)[1:] == foreign
