"""Real Weir, Postfix and Sendmail processes, for the tests and the benchmarks."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
