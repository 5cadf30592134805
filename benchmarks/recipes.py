"""The paper's and the robust recipe, on the HyperPath paper's four tasks and splits: `recipes.py FOLDER [TASK...]`."""

import shutil
import sys
from pathlib import Path

import pandas as pd

from material import run_workflow, table_head, table_row
from paper_tasks import PAPER_TASKS, paper_config

ROBUST = {"train": {"recipe": "robust"}}
MODELS = {
    "logistic": {"model": "controls:Logistic"},
    "abmil": {"model": "abmil"},
    "abmil_robust": {"model": "abmil", **ROBUST},
    "hyperpath": {"model": "hyperpath"},
    "hyperpath_robust": {"model": "hyperpath", **ROBUST},
    "hyperpath_paper": {"model": "hyperpath", "profile": "paper"},
    "ama_only": {"model": "hyperpath", "shc": False},
    "shc_only": {"model": "hyperpath", "ama": False},
    "neither": {"model": "hyperpath", "ama": False, "shc": False},
    "no_adaptor": {"model": "controls:WithoutAdaptor"},
    "abmil_adaptor": {"model": "controls:AbmilWithAdaptor"},
}
PAIRS = (
    ("abmil_robust", "abmil"),
    ("hyperpath_robust", "hyperpath"),
    ("hyperpath_robust", "abmil"),
    ("hyperpath", "abmil"),
    ("logistic", "abmil"),
    *((other, "hyperpath") for other in ("hyperpath_paper", "ama_only", "shc_only", "neither")),
    ("no_adaptor", "neither"),
    ("abmil_adaptor", "abmil"),
)


def difference(folder, first, second):
    rows = pd.read_csv(folder / "differences.csv").query("part == 'ood' and level == 'slide' and metric == 'auc'")
    values = rows.set_index(["model", "other"])[["difference", "low", "high"]]
    mean, low, high = values.loc[first, second] if (first, second) in values.index else -values.loc[second, first]
    return f"{mean:+.3f} ({min(low, high):+.3f} to {max(low, high):+.3f})"


def main(folder, tasks):
    folder.mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("controls.py"), folder)
    config = paper_config(tasks, [{"name": name, **entry} for name, entry in MODELS.items()])
    run_workflow(folder, config)
    summaries = {task: pd.read_csv(folder / "results" / task / "summary.csv").query("part == 'ood'") for task in tasks}
    for measure in ("auc", "f1", "f1_at_threshold", "brier", "brier_calibrated"):
        table_head(f"OOD {measure}", *tasks, "Mean")
        table = pd.DataFrame({task: s.set_index("model")[f"{measure}_mean"] for task, s in summaries.items()})
        for model, row in table.iterrows():
            table_row(model, *(f"{value:.3f}" for value in (*row, row.mean())))
    table_head("OOD AUC, paired", *tasks)
    for pair in PAIRS:
        table_row(" − ".join(pair), *(difference(folder / "results" / task, *pair) for task in tasks))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(PAPER_TASKS))
