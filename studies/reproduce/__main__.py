"""Run the dissertation's experiments, and write their tables and figures."""

import argparse
from pathlib import Path

import polars as pl

from studies.reproduce.designs import DESIGNS
from studies.reproduce.report import write_report
from studies.reproduce.runs import plan_rounds, run_rounds


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.reproduce", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--scale", type=float, default=1.0, help="share of the replications to run")
    parser.add_argument("--out", type=Path, default=Path("build/reproduce"), help="output folder")
    saved = parser.add_mutually_exclusive_group()
    saved.add_argument("--resume", action="store_true", help="run only the rounds not yet saved")
    saved.add_argument("--redraw", action="store_true", help="run nothing; report the saved rounds")
    options = parser.parse_args(arguments)
    if not 0 < options.scale <= 1:
        parser.error("--scale must be above 0 and at most 1")

    folder, parts = options.out, list(dict.fromkeys(options.parts))
    rounds = plan_rounds(parts, options.scale)
    if not options.redraw:
        done = [own for own in rounds if options.resume and own.path(folder).exists()]
        run_rounds([own for own in rounds if own not in done], folder)
    for part in parts:
        paths = [own.path(folder) for own in rounds if own.part == part]
        paths = [path for path in paths if path.exists()]
        if not paths:
            parser.error(f"{folder} holds no results of {part} at this scale; leave out --redraw")
        print(write_report(part, pl.read_parquet(paths, glob=False), folder))


if __name__ == "__main__":
    main()
