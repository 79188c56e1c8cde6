"""What becomes of a message, behind Postfix and behind Sendmail."""

from dataclasses import replace
from smtplib import SMTPDataError

import pytest

from harness.mail import Mail
from harness.mta import Mta
from harness.network import OUTSIDER
from harness.verdicts import HOLD, QUARANTINE, REJECT, TAG, assert_accepted, assert_tagged
from harness.weir import Settings, Weir

PREFIX = {"actions.subject_prefix": "[SPAM]"}


def test_ham_arrives_intact(mta: Mta, ham: Mail) -> None:
    awkward = ham.with_fields(b"X-Folded: one,\n\ttwo,\n   three", b"X-Spaced:   wide")
    awkward = replace(awkward, body=ham.body + b".\n..dots\ntrailing space \n")
    with Weir(PREFIX):
        assert_accepted(mta.deliver(awkward), awkward)


def test_phishing_is_tagged_and_its_subject_prefixed(mta: Mta, phish: Mail) -> None:
    with Weir({**TAG, **PREFIX}):
        delivered = mta.deliver(phish)
    prefixed = Mail.parse(bytes(phish).replace(b"Subject: ", b"Subject: [SPAM] ", 1))
    assert_tagged(delivered, prefixed)
    assert delivered.values("X-Weir-Verdict")[0].startswith("tag; category=phish;")


def test_quarantined_mail_waits_in_the_hold_queue(mta: Mta, phish: Mail) -> None:
    with Weir(HOLD):
        queue_id = mta.send(phish)
        assert queue_id in mta.held()
        assert mta.find(queue_id) is None
        mta.release(queue_id)
        assert_tagged(mta.delivered(queue_id), phish)


def test_nothing_is_held_until_a_quarantine_mode_is_chosen(mta: Mta, phish: Mail) -> None:
    with Weir(QUARANTINE):
        delivered = mta.deliver(phish)
    assert_tagged(delivered, phish)
    assert delivered.values("X-Weir-Verdict")[0].startswith("quarantine;")


def test_a_reject_reaches_the_client_and_spares_the_next_message(
    mta: Mta, phish: Mail, ham: Mail
) -> None:
    text = "100% junk, see https://example.com/why%20refused"
    with Weir({**REJECT, "actions.reject_message": text}), mta.connect() as client:
        with pytest.raises(SMTPDataError) as refusal:
            client.submit(phish)
        assert refusal.value.args == (550, f"5.7.1 {text}".encode())
        assert_accepted(mta.delivered(client.submit(ham)), ham)


def test_every_forged_header_is_removed(mta: Mta, ham: Mail, phish: Mail) -> None:
    def forged(mail: Mail, answer: bytes) -> Mail:
        names = [b"X-Spam-Flag", b"x-spam-status", b"X-SPAM-FLAG", b"X-Spam-Status"] * 2
        fields = [name + b": " + answer for name in names]
        return replace(mail, fields=(*fields[:3], *mail.fields, *fields[3:]))

    with Weir():
        assert_accepted(mta.deliver(forged(ham, b"YES")), ham)
        assert_tagged(mta.deliver(forged(phish, b"NO")), phish)


def test_mail_flows_while_weir_is_stopped(mta: Mta, phish: Mail) -> None:
    with Weir() as weir:
        weir.stop()
        assert mta.deliver(phish) == phish
        weir.start()
        assert_tagged(mta.deliver(phish), phish)


@pytest.mark.parametrize(
    ("action", "settings"),
    [("tag", TAG), ("quarantine", HOLD), ("reject", REJECT)],
    ids=["tag", "quarantine", "reject"],
)
def test_a_dry_run_changes_only_weirs_own_headers(
    mta: Mta, phish: Mail, action: str, settings: Settings
) -> None:
    sent = phish.with_fields(b"X-Spam-Status: No, says another filter")
    with Weir({**settings, **PREFIX}, env={"WEIR_ACTIONS__DRY_RUN": "true"}):
        delivered = mta.deliver(sent)
    assert delivered.without("X-Weir-") == sent
    assert delivered.values("X-Weir-Dry-Run") == ["yes"]
    assert delivered.values("X-Weir-Verdict")[0].startswith(f"{action};")


def test_a_verdict_is_logged_with_its_queue_id_and_counted(mta: Mta, ham: Mail) -> None:
    with Weir() as weir:
        queue_id = mta.send(ham)
        [verdict] = weir.verdicts()
        assert (verdict["queue_id"], verdict["client"]) == (queue_id, OUTSIDER)
        assert weir.metric("weir_messages_total", action="accept", origin="inbound") == 1
        assert weir.metric("weir_errors_total") == 0
