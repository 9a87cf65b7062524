"""An earlier commit's worker, as the yardstick. It runs from its own source, on the same libraries."""

import subprocess
from pathlib import Path

from benchmarks.deployment import Deployment
from benchmarks.machine import CACHE, ROOT
from benchmarks.tables import Unavailable
from whenwhere.settings import WorkerSettings

COMMIT = "c269522"
_STAGES = "intake", "detect", "predict"


def source() -> Path:
    """The folder to import it from."""
    if not (folder := CACHE / COMMIT).exists():
        archive = subprocess.run(["git", "archive", COMMIT, "service"], cwd=ROOT, capture_output=True)
        if archive.returncode:
            raise Unavailable(f"git does not have commit {COMMIT}")
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder / "service"


class Release(Deployment):
    """It keeps its counts, and the work between its stages, in format 1's tables."""

    name = COMMIT

    def env(self, **settings: object) -> dict[str, str]:
        return super().env(**settings) | {"PYTHONPATH": str(source())}

    def count(self, name: str) -> int:
        return int(self.redis.hget(self.store.keys.format_1_table("counts"), name) or 0)

    def is_drained(self) -> bool:
        return not self._has(*(f"{table}:{stage}" for table in ("parcels", "outbox") for stage in _STAGES))

    def is_refreshed(self) -> bool:
        return not self._has(*(f"stale:{partition}" for partition in range(WorkerSettings().partitions)))

    def _has(self, *tables: str) -> bool:
        return bool(self.redis.exists(*map(self.store.keys.format_1_table, tables)))
