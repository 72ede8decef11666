"""The marketplace simulator."""

from benchmarks.harness import Job, benchmark
from crowdlab import simulate

CAMPAIGNS = {"small": 815, "paper": 81_544, "10x": 815_440}


@benchmark("simulate.marketplace")
def marketplace(size):
    campaigns = CAMPAIGNS[size]
    return Job(
        lambda: simulate.marketplace(campaigns, seed=8301),
        f"{campaigns:,} campaigns, about 42 tasks each",
        max_seconds=30 if size == "paper" else None,
    )
