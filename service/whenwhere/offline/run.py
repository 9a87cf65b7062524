"""A replay whose output goes to JSON Lines files."""

import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import msgspec
from tqdm import tqdm

from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Rejection
from whenwhere.offline.replay import Output, Replay
from whenwhere.settings import EngineSettings

BATCH = 2000


def run_to_files(
    settings: EngineSettings,
    check_ins: list[CheckIn],
    friendships: list[Friendship],
    rejections: list[Rejection],
    folder: Path,
) -> Counter[str]:
    """Returns how many meetings, predictions and people there were, and any records that were too vague."""
    replay, lines = Replay(settings), msgspec.json.Encoder().encode_lines
    replay.befriend(friendships)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "rejected.jsonl").write_bytes(lines(rejections))
    counts = Counter(meetings=0, predictions=0, people=0)
    with ExitStack() as stack:
        files = {name: stack.enter_context((folder / f"{name}.jsonl").open("wb")) for name in counts}
        progress = stack.enter_context(tqdm(total=len(check_ins), unit=" check-ins", disable=None))

        def write(output: Output) -> None:
            files["meetings"].write(lines(output.meetings))
            files["predictions"].write(lines(output.predictions))
            counts["meetings"] += sum(meeting["status"] == "started" for meeting in output.meetings)
            counts["predictions"] += len(output.predictions)

        for start in range(0, len(check_ins), BATCH):
            batch = check_ins[start : start + BATCH]
            write(replay.feed(batch))
            progress.update(len(batch))
        write(replay.finish(time.time()))
        for user, predictability in replay.people():
            files["people"].write(lines([{"user_id": user, "predictability": predictability}]))
            counts["people"] += 1
    counts.update(+replay.counts)
    return counts
