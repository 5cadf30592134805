"""The three parts of `train.recipe: robust`. docs/training.md has their reasons and their effect.

A hospital's stain and scanner move all of a slide's patches together, while tissue differs from patch to patch.
Everything here is measured on the training slides, so it takes the scale of whatever encoder made them.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperpath.models.base import SlideInput

_FLOOR, _SHIFT_SD = 0.1, 0.7
UNAVERAGED_SHARE = 0.25
_MAX_LAG = 0.02  # In training AUC. On the BRCA and NSCLC screening splits it lagged by half of this at most.


def within_slide_emphasis(slides: Iterable[SlideInput]) -> tuple[Tensor, Tensor]:
    """The patches' mean [D], and √(W / w̄ + I / 10) [D, D], which stretches the directions that vary within slides.

    W is the covariance of patches about their own slide's mean, and w̄ its mean eigenvalue. No direction is lost.
    Without the root, a class that differs along a minor direction is drowned by the major ones.
    """
    count, total, scatter = 0, torch.zeros(()), torch.zeros(())
    for slide in slides:
        deviations = slide.patches - slide.patches.mean(dim=0)
        count, total = count + len(deviations), total + slide.patches.sum(dim=0)
        scatter = scatter + deviations.T @ deviations
    variances, directions = torch.linalg.eigh(scatter)
    typical = variances.mean().clamp(min=1e-10 * count)  # Equal patches leave only rounding errors.
    return total / count, directions * (variances / typical + _FLOOR).sqrt() @ directions.T


class Shifts:
    """Moves a bag by a random multiple of another training slide's offset from its class's mean."""

    def __init__(self, slides: Iterable[tuple[SlideInput, int]], rng: np.random.Generator) -> None:
        found = [(torch.stack([s.patches.mean(dim=0), s.regions.mean(dim=0)]), label) for s, label in slides]
        self._offsets, self._rng = torch.stack([means for means, _ in found]), rng
        labels = torch.tensor([label for _, label in found], device=self._offsets.device)
        for label in labels.unique():
            self._offsets[labels == label] -= self._offsets[labels == label].mean(dim=0)

    def __call__(self, slide: SlideInput) -> SlideInput:
        shift = self._rng.normal(0, _SHIFT_SD) * self._offsets[int(self._rng.integers(len(self._offsets)))]
        return slide._replace(
            patches=functional.normalize(slide.patches + shift[0]),
            regions=functional.normalize(slide.regions + shift[1]),
        )


class WeightAverage:
    """The mean of the parameters, over the times that `add` was called."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        self._parameters, self._count = parameters, 0
        self._means: list[Tensor] = []

    @torch.no_grad()
    def add(self) -> None:
        self._count += 1
        self._means = self._means or [parameter.clone() for parameter in self._parameters]
        for mean, parameter in zip(self._means, self._parameters, strict=True):
            mean.lerp_(parameter, 1 / self._count)

    @torch.no_grad()
    def swap(self) -> None:
        """Exchange the model's parameters with their means, if there are any."""
        for mean, parameter in zip(self._means, self._parameters, strict=False):
            held = parameter.clone()
            parameter.copy_(mean)
            mean.copy_(held)

    def adopt(self, training_auc: Callable[[], float]) -> None:
        """Keep the means, unless they lag: with few slides or epochs, most of them are from before the model learnt."""
        last = training_auc()
        self.swap()
        if training_auc() < last - _MAX_LAG:
            self.swap()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.swap()
        yield
        self.swap()
