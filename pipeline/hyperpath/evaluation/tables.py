"""The run's CSV files as data frames. Ids and labels stay text, and measures become numbers."""

import re
from pathlib import Path

import pandas as pd

from hyperpath.csvfiles import read_rows, write_csv
from hyperpath.evaluation.calibration import MEASURES
from hyperpath.evaluation.metrics import METRICS

_MEASURE = re.compile(
    rf"p_.*|n_\w+|({'|'.join(METRICS + MEASURES)})(_mean|_sd)?"
    r"|mean|low|high|difference|epoch|loss|distance|x|y|\w+_from_(features|site)",
    re.DOTALL,
)


def read_frame(path: Path) -> pd.DataFrame:
    header, *rows = read_rows(path)
    frame = pd.DataFrame(rows, columns=header)
    for column in filter(_MEASURE.fullmatch, header):
        frame[column] = frame[column].replace("", "nan").astype(float)
    return frame


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    write_csv(path, list(frame.columns), frame.itertuples(index=False))
