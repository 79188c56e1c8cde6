"""Measure how much junk Weir still catches once it is disguised.

    WEIR_AUTH__DNS=false python3 benches/disguise.py DIR [--seed N] [--keep OUT]

DIR holds ham/, spam/ and phish/ with .eml files that the model was not trained on. WEIR names the
binary, and WEIR_* settings pass through. The control row is decoded and written again with no
change to its text, so it shows what the rewriting alone costs.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path
from random import Random
from typing import NamedTuple

from mime_tree import Part
from rewrites import DISGUISES, visible_words

WEIR = os.environ.get("WEIR", str(Path(__file__).parent.parent / "target/release/weir"))
FILLER_WORDS, FEWEST_WORDS = 300, 250


class Verdict(NamedTuple):
    score: float
    flagged: bool


def scan(folder: Path, output: Path) -> list[Verdict]:
    with output.open("wb") as out:
        subprocess.run([WEIR, "scan", "--json", folder.absolute()], stdout=out, check=True)
    lines = [json.loads(line) for line in output.read_bytes().splitlines()]
    if len(lines) != len(list(folder.rglob("*.eml"))):
        sys.exit(f"Weir did not give one verdict for each .eml file in {folder}.")
    return [Verdict(line["score"], line["action"] != "accept") for line in lines]


def fillers(ham: list[Path]) -> list[str]:
    texts = [visible_words(Part(path.read_bytes()))[:FILLER_WORDS] for path in ham]
    # Short messages would make the disguise weaker than it claims to be.
    long = [words for words in texts if len(words) >= FEWEST_WORDS]
    if not long:
        sys.exit(f"No ham message has the {FEWEST_WORDS} words that the filler needs.")
    return [textwrap.fill(" ".join(words), break_on_hyphens=False) for words in long]


def rewrite(name: str, junk: list[Path], texts: list[str], seed: int, folder: Path) -> None:
    unchanged = 0
    for path in junk:
        target = folder / path.parent.name / path.name
        # A seed for each message, so that adding junk does not change the rest.
        random = Random(f"{seed} {name} {path.parent.name}/{path.name}")
        raw = path.read_bytes()
        mail = Part(raw)
        if bytes(mail) != raw:
            sys.exit(f"Parsing alone changed {path}.")
        DISGUISES[name](mail, random, random.choice(texts))
        unchanged += bytes(mail) == raw
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(bytes(mail))
    if unchanged and name != "untouched":
        print(f"{name}: {unchanged} messages had nothing to change", file=sys.stderr)


def measure(corpus: Path, seed: int, out: Path, *, keep: bool) -> None:
    ham = sorted(corpus.glob("ham/*.eml"))
    junk = sorted([*corpus.glob("spam/*.eml"), *corpus.glob("phish/*.eml")])
    if not ham or not junk:
        sys.exit(f"{corpus} needs .eml files in ham/, and in spam/ or phish/.")
    texts = fillers(ham)
    clean = sorted(scan(corpus / "ham", out / "ham.jsonl"), reverse=True)
    # Only scores above the cut-off count, so ties never take the ham past 1%.
    cut_off = clean[len(clean) // 100].score
    print(
        f"{len(junk)} junk and {len(ham)} ham messages, seed {seed}. "
        f"Weir flags {sum(verdict.flagged for verdict in clean) / len(clean):.1%} of the ham. "
        f"The cut-off for 1% is {cut_off:.2f}.\n\n"
        "| Disguise | Flagged, % | Change | Caught at 1% of ham, % | Change |\n"
        "|---|--:|--:|--:|--:|"
    )
    baseline: list[float] = []
    for name in DISGUISES:
        folder = out / name.replace(" ", "-")
        rewrite(name, junk, texts, seed, folder)
        verdicts = scan(folder, folder.with_suffix(".jsonl"))
        if not keep:
            shutil.rmtree(folder)
        flagged = sum(verdict.flagged for verdict in verdicts)
        caught = sum(verdict.score > cut_off for verdict in verdicts)
        rates = [100 * count / len(junk) for count in (flagged, caught)]
        baseline = baseline or rates
        cells = (f"{now:.1f} | {now - was:+.1f}" for now, was in zip(rates, baseline, strict=True))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", metavar="DIR", type=Path)
    parser.add_argument("--seed", metavar="N", type=int, default=1)
    parser.add_argument("--keep", metavar="OUT", type=Path, help="keep the mail and verdicts here")
    arguments = parser.parse_args()
    if not shutil.which(WEIR):
        parser.error(f"cannot run {WEIR}: build it, or set WEIR")
    # Mail left by another run would be scanned with this one's.
    if arguments.keep and any(arguments.keep.glob("*")):
        parser.error(f"{arguments.keep} is not empty")
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.keep or Path(scratch)
        out.mkdir(parents=True, exist_ok=True)
        measure(arguments.corpus, arguments.seed, out, keep=bool(arguments.keep))


if __name__ == "__main__":
    main()
