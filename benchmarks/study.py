"""A 15-fold study on the BRCA features, against a process per fold that reads each bag from disk at each step.

    study.py [MODEL...]

Both train the same network on the same cores. HyperPath's time is that of `hyperpath run CONFIG evaluate`, with the
features imported, so it includes planning, metrics and intervals.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from hyperpath.cores import available_cores
from material import DATA, run_workflow, seconds, table_head, table_row
from paper_tasks import paper_config


def fold_by_fold(folder, model):
    def run(fold):
        command = [sys.executable, Path(__file__).with_name("one_fold.py"), folder / "results/brca", model, str(fold)]
        subprocess.run([*command, DATA / "features/hipt"], check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})

    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(run, range(15)))


if __name__ == "__main__":
    table_head("Model", "A process per fold, s", "HyperPath")
    for model in sys.argv[1:] or ["abmil", "hyperpath"]:
        with TemporaryDirectory() as temporary:
            folder, config = Path(temporary), paper_config(["brca"], [model])
            run_workflow(folder, config, "splits", quiet=True)
            ours = seconds(run_workflow, folder, config, "evaluate", quiet=True)
            theirs = seconds(fold_by_fold, folder, model)
            table_row(model, f"{theirs:.0f}", f"{ours:.0f} ({theirs / ours:.1f}×)")
