import sys

import numpy as np
import pytest
import torch
from torch import nn

from generated import write_weights
from hyperpath import InputError, load_encoder
from hyperpath.config import Config
from hyperpath.encoders.base import Encoder, ImageInput, Towers
from hyperpath.running import estimates
from hyperpath.running.plan import Plan
from support.pixels import tissue

PIXELS = np.stack([tissue(160, 160, seed, grain=4) for seed in range(3)])


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_low_precision_is_close_to_float32_and_ignores_the_batch(tmp_path, precision):
    name, weights = write_weights("test_vit", tmp_path)
    exact, low = (load_encoder(name, weights, device="cpu", precision=each) for each in ("auto", precision))
    expected, found = exact.embed_images(PIXELS), low.embed_images(PIXELS)
    assert (expected * found).sum(axis=1).min() > 0.999
    assert np.abs(expected - found).max() > 1e-4
    np.testing.assert_allclose(low.embed_images(PIXELS[1:2]), found[1:2], atol=1e-2 if precision == "bfloat16" else 0)
    assert low.weights_sha256 == exact.weights_sha256
    assert not any(name.startswith("openvino_telemetry") and module for name, module in sys.modules.items())


class Cancelling(nn.Linear):
    """Its signal is a small difference of large numbers."""

    def forward(self, images):
        return (super().forward(images.flatten(1)[:, :8]) + 1000) - 1000


def test_weights_that_a_low_precision_ruins_are_refused():
    towers = Towers(Cancelling(8, 8), ImageInput((160, 160), [0.5] * 3, [0.5] * 3), "pooled")
    with pytest.raises(InputError, match=r"cosine of .* Remove encoder.precision"):
        Encoder("fragile", towers, torch.device("cpu"), "bfloat16").embed_images(PIXELS)


def test_each_precision_has_stores_of_its_own():
    def folder(precision):
        config = Config.model_validate({"slides": "x", "encoder": {"precision": precision}})
        return Plan(config=config, slides=[], cohorts={}, encoder_files=[]).store_folder("weights")

    assert len({folder(precision) for precision in ("auto", "bfloat16", "int8")}) == 3


@pytest.mark.parametrize(("model", "advised"), [("test_vit", True), ("test_resnet", False)])
def test_check_advises_int8_for_a_long_run_of_a_transformer_only(tmp_path, monkeypatch, model, advised):
    monkeypatch.setattr(estimates, "cpu_has_bfloat16", lambda: False)
    encoder = load_encoder(*write_weights(model, tmp_path), device="cpu")
    assert ("int8" in estimates.extraction_time(encoder, Config(), 10**10)) == advised
    assert "int8" not in estimates.extraction_time(encoder, Config(), 1)
