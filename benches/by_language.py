"""Print the share of good mail that is flagged, for each language.

    by_language.py VERDICTS

VERDICTS is the output of `weir scan --json` or `weir train --scores`. Files in a folder named
ham count, except generated ones. The language is guessed from the script or the commonest words.
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from email import message_from_bytes
from pathlib import Path

SCRIPTS = {
    "Japanese": "[\u3040-\u30ff]",
    "Korean": "[\uac00-\ud7af]",
    "Chinese": "[\u4e00-\u9fff]",
    "Cyrillic script": "[\u0400-\u04ff]",
}
COMMON_WORDS = {
    "English": "the and you your with this that have",
    "German": "und der die das sie ihre nicht ich mit",
    "French": "les vous votre des une est pour avec",
    "Spanish": "los las una del por con usted hola",
    "Portuguese": "você não uma sua seu com olá foi",
    "Italian": "che per della tuo sono non grazie",
    "Dutch": "het een van voor niet jouw uw",
}


def text_of(file: Path) -> str:
    pieces = []
    for part in message_from_bytes(file.read_bytes()).walk():
        payload = part.get_payload(decode=True)
        if part.get_content_maintype() == "text" and isinstance(payload, bytes):
            pieces.append(payload.decode(errors="ignore"))
    return re.sub(r"(?s)<style.*?</style>|<[^>]*>|https?://\S+", " ", " ".join(pieces)).lower()


def language_of(text: str) -> str:
    for name, letter in SCRIPTS.items():
        if len(re.findall(letter, text)) >= 10:
            return name
    words = Counter(re.findall(r"\w+", text))
    hits = {name: sum(words[w] for w in common.split()) for name, common in COMMON_WORDS.items()}
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] >= 2 else "other or too short"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    seen, flagged = Counter[str](), Counter[str]()
    for verdict in map(json.loads, Path(sys.argv[1]).read_text().splitlines()):
        file = Path(verdict["path"])
        if file.parent.name == "ham" and not file.name.startswith("generated-"):
            language = language_of(text_of(file))
            seen[language] += 1
            flagged[language] += verdict["action"] != "accept"
    print("| Language | Good messages | Flagged |\n| --- | --: | --: |")
    for language, count in seen.most_common():
        print(f"| {language} | {count} | {flagged[language]} |")


if __name__ == "__main__":
    main()
