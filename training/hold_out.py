"""Split a training set into mail to fit on and mail that stands for what users will see.

    hold_out.py CATALOGUE OUT

Whole sources are held out, and the latest campaigns of the largest modern source of junk.
OUT/fit and OUT/held are filled with links, and OUT/held.tsv lists the second.
"""

from __future__ import annotations

import sys
from email.parser import BytesHeaderParser
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import NamedTuple

HELD_SOURCES = {
    "au-fund-member-mail",
    "bitwarden",
    "circuit-maintenance",
    "codealltag-s",
    "e-phishllm",
    "foff-milter",
    "fossbilling",
    "fr-brand-newsletters",
    "glitchyzorua",
    "list-openbmc",
    "openmage",
    "pretix",
}
SPLIT_BY_DATE, LATE_SHARE = "phishing-pot", 0.3


class Row(NamedTuple):
    path: str
    label: str
    slice: str
    source: str
    group: str
    headers: str


def sent(file: Path) -> int:
    date = parsedate_tz(str(BytesHeaderParser().parsebytes(file.read_bytes())["Date"]))
    return mktime_tz(date) if date else 0


def late_groups(rows: list[Row], root: Path) -> set[str]:
    first_seen: dict[str, int] = {}
    for date, group in sorted((sent(root / row.path), row.group) for row in rows):
        first_seen.setdefault(group, date)
    return set(list(first_seen)[round((1 - LATE_SHARE) * len(first_seen)) :])


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    catalogue, out = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    rows = [Row(*line.split("\t")) for line in catalogue.read_text().splitlines()]
    late = late_groups([row for row in rows if row.source == SPLIT_BY_DATE], catalogue.parent)
    held = []
    for row in rows:
        is_held = row.source in HELD_SOURCES or row.group in late
        link = Path("held" if is_held else "fit", row.label, Path(row.path).name)
        (out / link).parent.mkdir(parents=True, exist_ok=True)
        (out / link).symlink_to(catalogue.parent / row.path)
        if is_held:
            held.append("\t".join(row._replace(path=str(link))) + "\n")
    (out / "held.tsv").write_text("".join(held))


if __name__ == "__main__":
    main()
