import numpy as np
import pytest

from generated import write_weights
from hyperpath import load_bag
from hyperpath.evaluation.tables import read_frame
from support.projects import command, edit_config, run, table, write_project


def test_int8_goes_from_a_config_to_predictions_and_is_never_mixed_with_float32(tmp_path):
    name, weights = write_weights("test_vit", tmp_path)
    config, stores = write_project(tmp_path, name, compute={"device": "cpu"}), {}
    for precision, target in (("auto", "features"), ("int8", "evaluate")):
        edit_config(config, encoder={"name": name, "weights": weights.name, "precision": precision})
        run(config, target)
        stores[precision] = tmp_path / "results" / table(tmp_path / "results/slides.csv")["store"][0]
    exact, low = (load_bag(store).features.astype(float) for store in stores.values())
    assert 0 < np.linalg.norm(exact - low) < 0.05 * np.linalg.norm(exact)

    predict = "hyperpath", "predict", "results/hue/models/abmil", "--out", "out", "--device", "cpu"
    command(*predict, "slides", cwd=tmp_path)
    evaluated = read_frame(tmp_path / "results/hue/predictions.csv")
    again = evaluated.merge(read_frame(tmp_path / "out/fold_predictions.csv"), on=["fold", "slide_id"])
    assert again["p_pink_y"].to_numpy() == pytest.approx(evaluated["p_pink"].to_numpy(), abs=1e-4)
    assert "in int8" in command(*predict, stores["auto"], cwd=tmp_path, fails=True)
