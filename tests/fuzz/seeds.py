"""Usage: seeds.py FOLDER. Writes the first inputs, and the files that the commands name."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "reading"))

import scenarios
import state
from kept import split
from tracefile import HEADER_SIZE

HEADER_IN_USE = 1344
RAW, IN_RING, CUT, PACKED, PLAIN = range(5)
COMMANDS, WHOLE_JSON, WITH_CUT = 19, 2, 5
MOST_EVENTS = 600
FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
KEPT = "format-2-kept-rest.cuprofz", "format-3-kept.cuprofz"


def seed(trace, command: int, form: int) -> bytes:
    del trace.events[MOST_EVENTS:]
    trace.header.launches = min(trace.header.launches, MOST_EVENTS)
    file = trace.to_bytes()
    body = file if form == RAW else file[:HEADER_IN_USE] + file[HEADER_SIZE:]
    return bytes([command, form]) + body


def digest_seed(plain: bytes, command: int) -> bytes:
    """The state is in small pieces, which the mutator changes one at a time."""
    digest = state.Digest(plain[HEADER_SIZE:])
    records = digest.records(piece=256) + b"".join(list(split(digest.later))[:100])
    return bytes([command, PLAIN]) + plain[:HEADER_IN_USE] + records


def main() -> None:
    folder = Path(sys.argv[1])
    seeds = {name: seed(scenario(), 1, PLAIN) for name, scenario in scenarios.WASTEFUL.items()}
    for command in range(COMMANDS):
        seeds[f"command{command}"] = seed(scenarios.everything(steps=2), command, PLAIN)
    for form in (RAW, IN_RING, CUT, PACKED):
        seeds[f"form{form}"] = seed(scenarios.everything(rank=0, ranks=3), 7, form)
    for name in KEPT:
        for index, plain in enumerate(state.members(FIXTURES / name)):
            for command in WHOLE_JSON, WITH_CUT:
                seeds[f"{name}{index}-{command}"] = digest_seed(plain, command)
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for name, content in seeds.items():
        (folder / "corpus" / name).write_bytes(content)
    scenarios.everything(steps=1, rank=1, ranks=3).write(folder / "other.cuprof")
    (folder / "known.txt").write_text("leak src/*.cu:12\n* Field::*\n")


if __name__ == "__main__":
    main()
