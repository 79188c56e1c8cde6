"""Settings that choose what happens to junk, and the marks that a verdict leaves on mail."""

from .mail import Mail

# The default threshold for tagging still tells the samples apart.
TAG = {"thresholds.quarantine": 1000}
QUARANTINE = {"thresholds.quarantine": 5}
HOLD = {**QUARANTINE, "quarantine.mode": "mta"}
REJECT = {**QUARANTINE, "thresholds.reject": 5}


def assert_accepted(delivered: Mail, sent: Mail) -> None:
    assert _answers(delivered) == ["No"]
    assert delivered.values("X-Spam-Flag") == []
    assert _unmarked(delivered) == sent


def assert_tagged(delivered: Mail, sent: Mail) -> None:
    assert _answers(delivered) == ["Yes"]
    assert delivered.values("X-Spam-Flag") == ["YES"]
    assert _unmarked(delivered) == sent


def _answers(mail: Mail) -> list[str]:
    return [status.partition(",")[0] for status in mail.values("X-Spam-Status")]


def _unmarked(mail: Mail) -> Mail:
    return mail.without("X-Spam-", "X-Weir-")
