"""Checks that two logs of jax-train/train.py end with the same weights."""

import json
import sys
from pathlib import Path

# Sums over shards round differently from one sum over all rows.
TOLERANCE = 1e-5


def weights_in(log: str) -> list[float]:
    lines = [line for line in Path(log).read_text().splitlines() if line.startswith("weights:")]
    if not lines:
        sys.exit(f"{log} holds no weights")
    weights: list[float] = json.loads(lines[-1].removeprefix("weights:"))
    return weights


def main() -> None:
    first, second = (weights_in(log) for log in sys.argv[1:])
    gaps = [abs(a - b) for a, b in zip(first, second, strict=True)]
    if not all(gap <= TOLERANCE for gap in gaps):
        sys.exit(f"The weights differ by up to {max(gaps):.1e}.")
    print(f"All {len(gaps)} weights agree; the largest difference is {max(gaps):.1e}.")


if __name__ == "__main__":
    main()
