"""The training loop that serves every model."""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from hyperpath.config import Train
from hyperpath.errors import InputError
from hyperpath.models.base import SlideInput, SlideModel, cross_entropy
from hyperpath.training.adam import Adam
from hyperpath.training.robust import UNAVERAGED_SHARE, Shifts, WeightAverage

Load = Callable[[str], SlideInput]


def fit(
    model: SlideModel,
    labels: Mapping[str, int],
    validation: Mapping[str, int],
    load: Load,
    settings: Train,
    rng: np.random.Generator,
    advance: Callable[[float], None],
) -> list[dict[str, float]]:
    """Train a model that has begun, one slide a step. Returns each epoch's mean losses.

    The last weights are kept; with early stopping, those that first did best on `validation`. In the robust recipe
    an epoch's weights are the mean of those so far, less the first quarter of the epochs; without early
    stopping that mean is kept unless it lags behind the last weights.
    """
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    n_epochs = model.warm_up_epochs + settings.epochs if parameters else 0
    optimiser = Adam(parameters, settings.learning_rate, settings.weight_decay)
    robust, average = settings.recipe == "robust" and bool(parameters), WeightAverage(parameters)
    shift = Shifts(((load(slide_id), labels[slide_id]) for slide_id in sorted(labels)), rng) if robust else None
    history, best, best_epoch, best_state = [], np.inf, 0, None
    for epoch in range(n_epochs):
        model.train()
        drawn, warming = _draw(labels, settings, rng), epoch < model.warm_up_epochs
        steps: dict[str, list[Tensor]] = defaultdict(list)
        for step, slide_id in enumerate(drawn):
            slide = shift(load(slide_id)) if shift else load(slide_id)
            losses = model.warm_up_losses(slide) if warming else model.losses(slide, labels[slide_id])
            _update(model, optimiser, losses)
            for name, loss in losses.items():
                steps[name].append(loss.detach())
            advance((epoch + step / len(drawn)) / n_epochs)
        history.append(_epoch_means(steps, drawn, epoch))
        if robust and epoch - model.warm_up_epochs >= int(UNAVERAGED_SHARE * settings.epochs):
            average.add()
        if settings.early_stopping != "none" and not warming:
            with average.in_use():
                history[-1] |= _validate(model, validation, load)
                if (value := history[-1][f"validation_{settings.early_stopping}"]) < best:
                    best, best_epoch, best_state = value, epoch, copy.deepcopy(model.state_dict())
            if epoch - best_epoch >= settings.patience:
                break
    if best_state:
        model.load_state_dict(best_state)
    elif robust:
        average.adopt(lambda: _ranking(model, labels, load))
    _settle(model)
    model.finish()
    return history


def _draw(labels: Mapping[str, int], settings: Train, rng: np.random.Generator) -> list[str]:
    """An epoch's slides: each once, or with replacement so that classes are equally likely."""
    slide_ids, sizes = sorted(labels), Counter(labels.values())
    if settings.sampling == "shuffled":
        return [slide_ids[index] for index in rng.permutation(len(slide_ids))]
    chances = np.array([1 / (sizes[labels[slide_id]] * len(sizes)) for slide_id in slide_ids])
    return [slide_ids[index] for index in rng.choice(len(slide_ids), len(slide_ids), p=chances)]


def _update(model: SlideModel, optimiser: Adam, losses: Mapping[str, Tensor]) -> None:
    torch.stack(list(losses.values())).sum().backward()
    model.before_step()
    optimiser.step()
    with torch.no_grad():
        model.after_step()


@torch.no_grad()
def _settle(model: SlideModel) -> None:
    model.eval().settle()


@torch.no_grad()
def _validate(model: SlideModel, validation: Mapping[str, int], load: Load) -> dict[str, float]:
    if not validation:
        raise InputError("train.early_stopping needs validation slides, and this fold has none. Raise splits.val.")
    _settle(model)
    outcomes = [(model(load(slide_id)).logits, label) for slide_id, label in validation.items()]
    return {
        "validation_loss": torch.stack([cross_entropy(*outcome) for outcome in outcomes]).mean().item(),
        "validation_error": torch.stack([logits.argmax() != label for logits, label in outcomes]).float().mean().item(),
    }


@torch.no_grad()
def _ranking(model: SlideModel, labels: Mapping[str, int], load: Load) -> float:
    """The AUC, as the mean over classes. HyperPath's loss hardly tells a model that has learnt from one that hasn't."""
    _settle(model)
    scores = torch.stack([model(load(slide_id)).logits for slide_id in labels]).double().log_softmax(dim=1).cpu()
    truth = torch.tensor(list(labels.values()))
    return float(
        np.mean([(scores[truth == c, c, None] > scores[truth != c, c]).numpy().mean() for c in truth.unique()])
    )


def _epoch_means(steps: Mapping[str, list[Tensor]], drawn: list[str], epoch: int) -> dict[str, float]:
    """Losses are looked at once an epoch, since each look waits for the GPU."""
    values = torch.stack([torch.stack(losses) for losses in steps.values()]).cpu()
    if not values.isfinite().all():
        step, term = (~values.isfinite()).T.nonzero()[0].tolist()
        raise InputError(
            f"The {list(steps)[term]} loss stopped being finite in epoch {epoch}, at slide {drawn[step]}. "
            "Check that slide's features, or lower train.learning_rate."
        )
    return dict(zip(steps, values.mean(dim=1).tolist(), strict=True))
