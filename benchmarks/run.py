"""Every speed benchmark, each in a process of its own: python benchmarks/run.py [TOPIC...]

Run it on a quiet machine. The output is the tables of docs/performance.md.
"""

import subprocess
import sys
from pathlib import Path

from harness import run_command

FOLDER = Path(__file__).parent

if __name__ == "__main__":
    topics = sys.argv[1:] or [path.stem[6:] for path in sorted(FOLDER.glob("bench_*.py"))]
    for topic in topics:
        print(f"\n### {topic}\n", flush=True)
        try:
            seconds, megabytes = run_command([sys.executable, FOLDER / f"bench_{topic}.py"], False)
        except subprocess.CalledProcessError:
            sys.exit(f"The benchmark {topic} failed.")
        print(f"\nIn all: {seconds:.0f} s and {megabytes:.0f} MB at the peak, peers included.")
