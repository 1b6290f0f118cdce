"""Measure the environment beside its peers. All the sections take about twenty minutes."""

import argparse

from cambio_env.files import write_atomic
from scripts import generate_docs
from scripts.bench import paths, recurrent, sections, self_play, training
from scripts.bench.chart import chart
from scripts.bench.timing import pinned
from scripts.doc_blocks import ROOT, write_block

SECTIONS = (
    "machine",
    "threads",
    "peers",
    "paths",
    "release",
    "networks",
    "compact",
    "self_play",
    "tables",
    "sizes",
    "evaluation",
    "startup",
    "memory",
    "training",
    "waiting",
    "recurrent",
)
# The rest are in `sections`.
MODULES = {
    "paths": paths,
    "release": paths,
    "networks": paths,
    "training": training,
    "waiting": training,
    "recurrent": recurrent,
    "self_play": self_play,
}
ON_TWO_CORES = ("threads", "training")


def measure(name: str, write: bool) -> str:
    if name != "peers":
        return str(getattr(MODULES.get(name, sections), name)())
    comparisons = sections.compare_with_peers()
    if write:
        write_atomic(ROOT / "docs/images/speed.png", chart(comparisons))
    return sections.peers(comparisons)


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
    parser.add_argument("--write", action="store_true", help="update docs/speed.md, its chart and the README")
    args = parser.parse_args()
    for name in args.only:
        with pinned(2 if name in ON_TWO_CORES else 1):
            content = measure(name, args.write)
        print(f"## {name}\n\n{content}\n", flush=True)
        if args.write:
            write_block("docs/speed.md", name, content)
    if args.write:
        generate_docs.write_blocks()


if __name__ == "__main__":
    main()
