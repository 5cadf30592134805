"""HyperPath with a CONCH-sized text tower, 80 full regions and 4 concepts a class, against its authors' way: prompts
padded to the tower's full length, and encoded again for each slide."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from generated import write_weights
from hyperpath import load_encoder
from hyperpath.features.store import Bag
from hyperpath.models.base import Dimensions, TrainingSet
from hyperpath.models.catalog import ModelChoice
from hyperpath.models.texts import ClassTexts
from hyperpath.training.adam import Adam
from hyperpath.training.classifier import Classifier
from hyperpath.training.inputs import InputSpace
from material import DATA, seconds, table_head, table_row

ROUNDS = 5
CONCEPTS = [
    ["lung adenocarcinoma", "adenocarcinoma of the lung", "adenocarcinoma", "LUAD"],
    ["lung squamous cell carcinoma", "squamous cell carcinoma of the lung", "squamous cell carcinoma", "LUSC"],
]


def measure(encoder, bag, padded):
    """The first step's loss and gradients, and the seconds of a step and of a prediction."""
    torch.manual_seed(0)
    classifier = Classifier(InputSpace(), ModelChoice.model_validate("hyperpath"), Dimensions(512, 2))
    model, tower = classifier.model, encoder.text_tower
    tower.skips_padding = not padded
    model.begin(TrainingSet(list, [ClassTexts(concepts=texts) for texts in CONCEPTS], tower))
    slide = classifier.to(encoder.device).prepare("s", bag)
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser, outcomes = Adam(parameters, 2e-4, 1e-4), []

    def step():
        (loss := sum(model.losses(slide, 1).values())).backward()
        outcomes.append((loss.item(), torch.cat([parameter.grad.flatten() for parameter in parameters])))
        optimiser.step()

    @torch.no_grad()
    def predict(encode_texts=padded):
        if encode_texts:
            model.eval().settle()
        classifier.probabilities("s", bag)

    a_step = min(seconds(step) for _ in range(ROUNDS))
    predict(encode_texts=True)
    return *outcomes[0], a_step, min(seconds(predict) for _ in range(ROUNDS))


def main():
    with TemporaryDirectory() as folder:
        encoder = load_encoder(*write_weights("conch", Path(folder)), DATA / "conch/conch_byte_level_bpe_uncased.json")
    rows = np.random.default_rng(0).standard_normal((80 * 64, 512)).astype(np.float16)
    bag = Bag(rows, None, np.arange(len(rows)) // 64, rows[::64].copy(), None, {})
    losses, gradients, *times = zip(*(measure(encoder, bag, padded) for padded in (True, False)), strict=True)
    table_head("Seconds", "Padded", "HyperPath")
    for title, (theirs, ours) in zip(("Training step", "Prediction"), times, strict=True):
        table_row(title, f"{theirs:.2f}", f"{ours:.3f} ({theirs / ours:.1f}×)")
    error = (gradients[0] - gradients[1]).norm() / gradients[0].norm()
    print(f"\nRelative differences: {abs(losses[1] / losses[0] - 1):.0e} in the loss, {error:.0e} in the gradients")


if __name__ == "__main__":
    main()
