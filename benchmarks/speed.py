"""Every figure of docs/performance.md: `speed.py [BENCHMARK...]`. Run nothing else meanwhile."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = "reading fidelity extraction prompts study big_bag commands tiling tissue splits scale"

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS.split():
        print(f"\n## {name}\n", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=True)
