"""Training a model in this process."""

import torch

from hyperpath.config import Train
from hyperpath.models.base import Dimensions, TrainingSet
from hyperpath.models.catalog import ModelChoice
from hyperpath.models.texts import ClassTexts
from hyperpath.training.classifier import Classifier
from hyperpath.training.folds import Trainer
from hyperpath.training.inputs import InputSpace

CPU = torch.device("cpu")


def class_texts(n_classes):
    """Classes with unequal numbers of patterns and details."""

    def pattern(c, p):
        return {
            "term": f"pattern {p}",
            "text": f"of {c}",
            "children": [{"term": f"cell {c} {p} {k}"} for k in range(3 - p)],
        }

    return [
        ClassTexts(
            concepts=[f"class {c}", f"kind {c} of tissue"], descriptions=[pattern(c, p) for p in range(2 + c % 2)]
        )
        for c in range(n_classes)
    ]


def train(model, bags, labels, validation=None, settings=None, classes=None, device=CPU, **options):
    settings = Train(**{"epochs": 1, "learning_rate": 2e-3} | (settings or {}))
    classes = classes or class_texts(max(labels.values()) + 1)
    trainer = Trainer(ModelChoice.model_validate(model), settings, classes, bags, device, side=2, **options)
    return trainer.train(0, labels, validation)


def begun(model, bag, tower=None, n_classes=2, side=2):
    """An untrained model in evaluation mode, and the bag as its input."""
    torch.manual_seed(0)
    dimensions = Dimensions(bag.features.shape[1], n_classes, side)
    classifier = Classifier(InputSpace(), ModelChoice.model_validate(model), dimensions).eval()
    classifier.model.begin(TrainingSet(list, class_texts(n_classes), tower))
    classifier.model.settle()
    return classifier.model, classifier.prepare("s", bag)
