"""What needs a CUDA device. Nothing here needs the test data."""

import numpy as np
import pytest
import torch

from generated import write_weights
from hyperpath import Slide, load_encoder
from hyperpath.config import Tiling
from hyperpath.features.extraction import extract_bag
from hyperpath.models.catalog import MODELS, ModelChoice
from hyperpath.slides.tiling import tile
from hyperpath.training.classifier import Classifier
from hyperpath.training.description import ModelDescription
from support.bags import planted
from support.pixels import small_slide
from support.training import class_texts, train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def cosines(first, second):
    return torch.cosine_similarity(torch.as_tensor(first).float().cpu(), torch.as_tensor(second).float().cpu())


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
@pytest.mark.parametrize("model", ["conch", "resnet18"])
def test_a_gpu_gives_the_cpus_features_and_digest(tmp_path, model, precision):
    files, tiling = write_weights(model, tmp_path), Tiling(patch_px=256, region_px=512)
    encoders = load_encoder(*files, device="cpu"), load_encoder(*files, device="cuda", precision=precision)
    with Slide(small_slide(tmp_path / "s.svs", side=512)) as slide:
        on_cpu, on_gpu = (extract_bag(slide, tile(slide, tiling).grid, tiling, e, 2, float) for e in encoders)
    assert cosines(on_cpu.features, on_gpu.features).min() > 0.999
    assert cosines(on_cpu.region_features, on_gpu.region_features).min() > 0.999
    assert on_gpu.attrs["encoder"]["weights_sha256"] == on_cpu.attrs["encoder"]["weights_sha256"]


def test_a_gpu_prepares_the_cpus_input(tiny_clip):
    patches = list(np.random.default_rng(0).integers(60, 200, (3, 37, 37, 3), np.uint8))
    on_cpu, on_gpu = (load_encoder(tiny_clip, device=device).prepare(patches) for device in ("cpu", "cuda"))
    torch.testing.assert_close(on_gpu.cpu().float(), on_cpu, atol=1.5 / 255 / 0.26, rtol=0)


def test_a_full_gpu_gets_smaller_batches_and_gives_the_same_features(tmp_path):
    encoder = load_encoder(*write_weights("conch", tmp_path), device="cuda")
    levels = np.arange(0, 256, 2, np.uint8)
    patches = [np.full((512, 512, 3), level) for level in levels]
    expected = torch.cat(list(encoder.batches(patches)))
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 4e8) / torch.cuda.mem_get_info()[1])
    try:
        found = torch.cat(list(encoder.batches(patches)))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert encoder.batch_size < 64
    torch.testing.assert_close(found, expected, atol=0.03, rtol=0)


@pytest.mark.parametrize("recipe", ["paper", "robust"])
@pytest.mark.parametrize("model", MODELS)
def test_what_a_gpu_trains_predicts_the_same_on_a_cpu(tmp_path, tiny_clip, model, recipe):
    bags, labels = planted(6, 2)
    choice, device = ModelChoice.model_validate(model), torch.device("cuda")
    tower = load_encoder(tiny_clip, device="cuda").text_tower if choice.kind.text != "unused" else None
    training, validation = dict(list(labels.items())[:4]), dict(list(labels.items())[4:])
    settings = {"recipe": recipe, "epochs": 2, "early_stopping": "loss"}
    classifier, _ = train(model, bags, training, validation, settings, device=device, text_tower=tower)
    classes = dict(zip("ab", class_texts(2), strict=True))
    ModelDescription(model=choice, classes=classes, width=32, side=2).write(tmp_path)
    classifier.save(tmp_path, 0)
    expected = classifier.probabilities("s5", bags["s5"])
    for place in ("cpu", "cuda"):
        loaded = Classifier.load(tmp_path, 0).to(place)
        assert loaded.probabilities("s5", bags["s5"]) == pytest.approx(expected, abs=1e-4)
