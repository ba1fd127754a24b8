"""Time each job beside its peer and print the ratios: `python -m benchmarks.peers [row …]`."""

import sys
import warnings

from benchmarks import drift, screens, single_index, single_tests
from benchmarks.harness import seconds

ROWS = single_tests.ROWS | screens.ROWS | drift.ROWS | single_index.ROWS


def main(rows: list[int]) -> None:
    warnings.simplefilter("ignore")  # the peers' own
    print("| # | Work | Data | Ours | Peer | Peer's time | Ratio | Target |")
    print("|---|---|---|---|---|---|---|---|")
    for row in rows:
        for tied in False, True:
            for job in ROWS[row](tied):
                ours = seconds(job.ours)
                peer = min(seconds(call) for call in job.peers) * job.peer_scale
                verdict = "" if peer / ours >= job.target else ", missed"
                print(
                    f"| {row} | {job.work} | {'tied' if tied else 'continuous'} "
                    f"| {ours * 1e3:,.1f} ms | {job.peer_name} | {peer * 1e3:,.0f} ms "
                    f"| {peer / ours:,.1f}× | {job.target:g}×{verdict} |",
                    flush=True,
                )


if __name__ == "__main__":
    main([int(row) for row in sys.argv[1:]] or sorted(ROWS))
