"""How much memory this process may use, which a job or a container limits below the machine's."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, for versions 2 and 1 of control groups: the limit's file, and what counts against
# it in memory.stat. Cached files do not, since the system drops them when it must.
_NAMES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def within_limits(free: int) -> int:
    """The machine's free bytes, or fewer if a control group or Slurm allows fewer."""
    return max(0, min([free, *_left_in_groups(), *_granted_by_slurm()]))


def _left_in_groups() -> Iterator[int]:
    """A limit may be on any group above the process's own."""
    for line in _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else ():
        _, controller, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in _NAMES else ():
            folder, (limit, used) = _GROUPS / controller / group, _NAMES[controller]
            with suppress(OSError, ValueError, KeyError):  # no such file, or the limit is "max"
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield int((folder / limit).read_text()) - int(counts[used])


def _granted_by_slurm() -> Iterator[int]:
    """Some clusters enforce this by watching the job, and not through a control group."""

    def number(name: str) -> int:
        value = os.environ.get(f"SLURM_{name}", "")
        return int(value) if value.isdecimal() else 0

    if megabytes := number("MEM_PER_NODE") or number("MEM_PER_CPU") * number("CPUS_ON_NODE"):
        yield megabytes * 2**20
