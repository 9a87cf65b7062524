"""A replay whose output goes to JSON Lines files."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import msgspec

from whenwhere.common.progress_bar import progress_bar
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Rejection
from whenwhere.offline.replay import Output, Replay
from whenwhere.settings import EngineSettings

BATCH = 2000


def replay_all(replay: Replay, check_ins: Sequence[CheckIn], friendships: Iterable[Friendship]) -> Iterator[Output]:
    replay.befriend(friendships)
    with progress_bar(desc="replaying", total=len(check_ins), unit=" check-ins", leave=False) as progress:
        for start in range(0, len(check_ins), BATCH):
            yield replay.feed(batch := check_ins[start : start + BATCH])
            progress.update(len(batch))


def run_to_files(
    settings: EngineSettings,
    check_ins: list[CheckIn],
    friendships: list[Friendship],
    rejections: list[Rejection],
    folder: Path,
) -> Counter[str]:
    """Returns how many meetings, predictions and people there were, and any records that were too vague."""
    replay, lines = Replay(settings), msgspec.json.Encoder().encode_lines
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rejected.jsonl").write_bytes(lines(rejections))
    counts = Counter(meetings=0, predictions=0, people=0)
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f"{name}.jsonl").open("wb")) for name in counts}

        def write(output: Output) -> None:
            files["meetings"].write(lines(output.meetings))
            files["predictions"].write(b"\n".join([*output.lines, b""]))
            counts["meetings"] += sum(meeting["status"] == "started" for meeting in output.meetings)
            counts["predictions"] += len(output.lines)

        for output in replay_all(replay, check_ins, friendships):
            write(output)
        write(replay.finish(time.time()))
        for user, predictability in replay.people():
            files["people"].write(lines([{"user_id": user, "predictability": predictability}]))
            counts["people"] += 1
    counts.update(+replay.counts)
    return counts
