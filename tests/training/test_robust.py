import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from sklearn.metrics import roc_auc_score

from hyperpath.models.abmil import Abmil
from hyperpath.models.catalog import MODELS
from hyperpath.training.adam import Adam
from hyperpath.training.inputs import InputSpace
from hyperpath.training.robust import Shifts, within_slide_emphasis
from support.bags import HeldBags, make_bag, planted
from support.training import CPU, train

ROBUST = {"recipe": "robust"}


def as_inputs(bags):
    return [InputSpace()(name, bag, 2, CPU) for name, bag in bags.items()]


def test_the_emphasis_is_the_root_of_the_scaled_covariance_within_slides():
    slides = as_inputs(planted(6, 2)[0])
    rows = [slide.patches.double().numpy() for slide in slides]
    scatter = sum(len(own) * np.cov(own.T, bias=True) for own in rows if len(own) > 1)
    centre, emphasis = within_slide_emphasis(slides)
    np.testing.assert_allclose(centre, np.concatenate(rows).mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(emphasis, sqrtm(np.eye(32) / 10 + 32 * scatter / scatter.trace()), atol=1e-4)


@pytest.mark.parametrize("n_patches", [1, 7])
def test_slides_without_variation_are_left_as_they_are(n_patches):
    rows = np.random.default_rng(0).normal(size=(5, 1, 8)).repeat(n_patches, axis=1)
    slides = as_inputs({str(number): make_bag(own, [0] * n_patches) for number, own in enumerate(rows)})
    np.testing.assert_allclose(within_slide_emphasis(slides)[1], np.eye(8) * 0.1**0.5, atol=1e-3)


def test_shifts_follow_differences_within_a_class_and_never_between_classes():
    rows = {"a": [1, 0, 0.2, 0], "b": [1, 0, -0.2, 0], "c": [0, 1, 0.2, 0], "d": [0, 1, -0.2, 0]}
    slides = as_inputs({name: make_bag(np.array([row]), [0]) for name, row in rows.items()})
    shift = Shifts(zip(slides, [0, 0, 1, 1], strict=True), np.random.default_rng(0))
    moved = torch.cat([shift(slides[0]).patches for _ in range(500)])
    assert moved[:, [1, 3]].abs().max() < 1e-6
    assert (moved[:, 2] / moved[:, 0]).std() == pytest.approx(0.7 * 0.2, rel=0.1)


def test_the_weights_are_the_mean_of_the_last_three_quarters_of_the_epochs(monkeypatch):
    steps = []
    monkeypatch.setattr(Abmil, "after_step", lambda self: steps.append(self.classify.weight.clone()))
    classifier, _ = train("abmil", *planted(6, 2), settings=ROBUST | {"epochs": 8})
    torch.testing.assert_close(classifier.model.classify.weight.data, torch.stack(steps[5::6][2:]).mean(dim=0))


def test_an_average_that_lags_behind_the_last_weights_is_dropped(monkeypatch):
    steps = []

    def learn_late(self):
        """The class is read backwards until the last epoch."""
        steps.append(sign := 1 if len(steps) >= 7 * 12 else -1)
        for parameter in self.parameters():
            parameter.zero_()
        self.embed[0].weight[:2, :2] = torch.eye(2)
        self.classify.weight[:, :2] = sign * torch.eye(2)

    monkeypatch.setattr(Abmil, "after_step", learn_late)
    classifier, _ = train("abmil", *planted(12, 2), settings=ROBUST | {"epochs": 8})
    assert steps.count(1) == 12
    assert torch.equal(classifier.model.classify.weight[:, :2], torch.eye(2))


def test_early_stopping_scores_the_average_that_it_keeps():
    bags, labels = planted(24, 2)
    training, validation = dict(list(labels.items())[:12]), dict(list(labels.items())[12:])
    classifier, history = train("abmil", bags, training, validation, ROBUST | {"epochs": 8, "early_stopping": "loss"})
    loss = -np.mean([np.log(classifier.probabilities(name, bags[name])[label]) for name, label in validation.items()])
    assert loss == pytest.approx(min(epoch["validation_loss"] for epoch in history), abs=1e-5)


def test_a_stain_that_marks_one_class_in_training_and_the_other_in_testing_misleads_it_less():
    def cohort(seed, stain):
        rng, labels = np.random.default_rng(seed), {f"s{number}": number % 2 for number in range(40)}
        tissue = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0]
        bags = HeldBags()
        for name, label in labels.items():
            rows = rng.normal(size=(20, 32)) * np.where(np.arange(32) < 4, 1, 0.1)
            rows[:, 0] += label - 0.5
            rows[:, 31] += stain * (label - 0.5)
            bags[name] = make_bag(rows @ tissue, np.arange(20) // 4)
        return bags, labels

    bags, labels = cohort(2, stain=-1)
    aucs = {}
    for recipe in ("paper", "robust"):
        classifier, _ = train("abmil", *cohort(1, stain=1), settings={"recipe": recipe, "epochs": 5})
        aucs[recipe] = roc_auc_score(list(labels.values()), [classifier.probabilities(*b)[1] for b in bags.items()])
    assert aucs["paper"] < 0.3 < 0.7 < aucs["robust"]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_trains_and_those_that_read_text_keep_the_joint_space(tower, model):
    (bags, labels), reads_text = planted(4, 2), MODELS[model].text != "unused"
    choice = {"model": "hit", "warm_up_epochs": 1} if model == "hit" else model
    classifier, _ = train(
        choice, bags, labels, None, ROBUST, text_tower=tower if reads_text else None, joint_space=True
    )
    slide = classifier.prepare("s0", bags["s0"])
    assert torch.equal(slide.patches, as_inputs(bags)[0].patches) == reads_text
    assert classifier.predict(slide)[0].sum() == pytest.approx(1)


def test_adam_equals_torchs_also_where_a_parameter_has_no_gradient():
    ours, theirs = ([torch.nn.Parameter(torch.arange(3.0) + n) for n in range(2)] for _ in range(2))
    optimisers = Adam(ours, 0.1, 0.01), torch.optim.Adam(theirs, 0.1, weight_decay=0.01)
    for step in range(5):
        optimisers[1].zero_grad()
        for parameters, optimiser in zip((ours, theirs), optimisers, strict=True):
            sum(parameter.sin().sum() for parameter in parameters[: 1 + step % 2]).backward()
            optimiser.step()
    torch.testing.assert_close(ours, theirs)
