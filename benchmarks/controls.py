"""The controls of recipes.py, each written as a user's own model."""

import torch
from sklearn.linear_model import LogisticRegression

from hyperpath import Output, SlideModel
from hyperpath.models.abmil import Abmil
from hyperpath.models.hyperpath import HyperPath
from hyperpath.models.options import HyperPathOptions


class Logistic(SlideModel):
    """Logistic regression on a slide's standardised mean. It is fitted in one go, not by steps."""

    def __init__(self, dimensions, options):
        super().__init__(dimensions, options)
        self.register_buffer("weight", torch.zeros(dimensions.width))
        self.register_buffer("bias", torch.zeros(()))

    def begin(self, training):
        means, labels = zip(*((slide.patches.mean(dim=0), label) for slide, label in training.slides()), strict=True)
        sd, centre = torch.std_mean(means := torch.stack(means).cpu(), dim=0)
        fitted = LogisticRegression(C=0.1, class_weight="balanced").fit((means - centre) / sd, labels)
        self.weight = torch.tensor(fitted.coef_[0]).float() / sd
        self.bias = fitted.intercept_.item() - self.weight @ centre

    def forward(self, slide):
        scores = slide.patches @ self.weight + self.bias
        return Output(torch.stack([-scores.mean(), scores.mean()]) / 2, scores)


class WithoutAdaptor(HyperPath):
    """HyperPath with cross-entropy alone, and without the two layers that patches pass before any pooling."""

    def __init__(self, dimensions, options):
        super().__init__(dimensions, HyperPathOptions(ama=False, shc=False))
        self.adapt_image = torch.nn.Identity()


class AbmilWithAdaptor(Abmil):
    """ABMIL behind those two layers."""

    def __init__(self, dimensions, options):
        super().__init__(dimensions, options)
        self.embed.insert(0, HyperPath(dimensions, HyperPathOptions()).adapt_image)
