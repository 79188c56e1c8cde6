"""Settings, sizes and ways in that are tried with Postfix alone."""

import stat
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness.mail import Mail
from harness.postfix import Postfix
from harness.verdicts import TAG, assert_accepted, assert_tagged
from harness.weir import Weir


@pytest.mark.parametrize("version", ["2", "3", "4", "6"])
def test_each_protocol_version(version: str, ham: Mail, phish: Mail) -> None:
    with (
        Weir() as weir,
        Postfix({"milter_protocol": version}) as postfix,
        postfix.connect() as client,
    ):
        queue_ids = [client.submit(phish), client.submit(ham.with_fields(b"X-Spam-Flag: YES"))]
        assert_tagged(postfix.delivered(queue_ids[0]), phish)
        assert_accepted(postfix.delivered(queue_ids[1]), ham)
        assert [verdict["queue_id"] for verdict in weir.verdicts(2)] == queue_ids


def test_a_unix_socket_with_a_mode_and_a_group(phish: Mail) -> None:
    # Postfix could not enter pytest's own temporary folders.
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        socket = Path(folder, "weir.sock")
        settings = {
            "milter.listen": f"unix:{socket}",
            "milter.socket_mode": "620",
            "milter.socket_group": "postfix",
        }
        with Weir(settings), Postfix({"smtpd_milters": f"unix:{socket}"}) as postfix:
            assert stat.S_IMODE(socket.stat().st_mode) == 0o620
            assert socket.group() == "postfix"
            assert_tagged(postfix.deliver(phish), phish)
        assert not socket.exists()


def test_a_local_submission_is_scored_and_gets_no_headers(postfix: Postfix, phish: Mail) -> None:
    with Weir() as weir:
        postfix.submit_locally(phish)
        [verdict] = weir.verdicts()
        assert (verdict["origin"], verdict["action"]) == ("local", "accept")
        assert postfix.delivered(verdict["queue_id"]) == phish


def test_a_huge_header(postfix: Postfix, ham: Mail) -> None:
    references = (b"<%060d@example.org>" % number for number in range(1200))
    sent = ham.with_fields(b"X-References: " + b"\n ".join(references))
    assert 90_000 < len(sent.fields[-1]) < 100_000
    # Postfix itself cuts a header to 60,000 bytes when any milter is configured, running or not.
    without_weir = postfix.deliver(sent)
    assert len(without_weir.fields[-1]) > 59_000
    with Weir():
        assert_accepted(postfix.deliver(sent), without_weir)


def test_a_large_message_is_scanned_and_arrives_intact(postfix: Postfix, ham: Mail) -> None:
    sent = ham.padded_to(5_000_000)
    with Weir():
        assert_accepted(postfix.deliver(sent), sent)


def test_a_reload_in_mid_session_takes_effect_and_keeps_the_session(
    postfix: Postfix, ham: Mail
) -> None:
    with Weir(TAG) as weir, postfix.connect() as client:
        assert_accepted(postfix.delivered(client.submit(ham)), ham)
        client.begin()
        weir.reload({"thresholds.tag": -1000})
        assert_tagged(postfix.delivered(client.finish(ham)), ham)
        assert weir.metric("weir_errors_total") == 0
