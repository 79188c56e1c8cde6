"""Measure the time that Weir adds to a message on its way into a real Postfix.

    tests/e2e/isolated python3 benches/postfix_latency.py

Each time runs from MAIL FROM to the reply after the data. A stall between Nagle's algorithm and
a delayed acknowledgement would add about 40 ms to the median.
"""

import statistics
import sys
import time

from harness.mail import Mail
from harness.network import is_isolated
from harness.postfix import Postfix
from harness.weir import Weir

WARM_UP, MESSAGES = 20, 300
# Writing to a mailbox would only add noise.
DISCARD = {"virtual_transport": "discard"}
SETUPS = {"none": {**DISCARD, "smtpd_milters": ""}, "Weir": DISCARD}


def milliseconds(postfix: Postfix, mail: Mail) -> list[float]:
    times = []
    # One long connection, because Linux delays no acknowledgements at the start of a new one.
    with postfix.connect() as client:
        for _ in range(WARM_UP + MESSAGES):
            started = time.perf_counter()
            client.submit(mail)
            times.append(1000 * (time.perf_counter() - started))
    return times[WARM_UP:]


def main() -> None:
    if not is_isolated():
        sys.exit(__doc__)
    small = Mail.sample("ham")
    mails = [small, small.padded_to(200_000)]
    print(f"{'milter':6} {'bytes':>7} {'median ms':>10} {'p99 ms':>7}")
    with Weir() as weir:
        for milter, parameters in SETUPS.items():
            with Postfix(parameters) as postfix:
                for mail in mails:
                    times = milliseconds(postfix, mail)
                    median, p99 = statistics.median(times), statistics.quantiles(times, n=100)[-1]
                    print(f"{milter:6} {len(bytes(mail)):7} {median:10.2f} {p99:7.2f}")
        # Postfix goes on without a milter that fails, and that would look fast.
        if weir.metric("weir_messages_total") != len(mails) * (WARM_UP + MESSAGES):
            sys.exit("Weir did not scan every message, so these figures mean nothing.")


if __name__ == "__main__":
    main()
