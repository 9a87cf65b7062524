"""Where the real data sets are looked for, unless TEST_DATA names their folder."""

from pathlib import Path

DEFAULT_DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
