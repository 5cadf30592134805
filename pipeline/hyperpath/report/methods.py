"""A methods paragraph, made of what the run recorded."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from hyperpath import __version__
from hyperpath.config import Config, Train
from hyperpath.encoders.catalog import NAMED
from hyperpath.evaluation.bootstrap import RESAMPLES
from hyperpath.models.catalog import ModelChoice
from hyperpath.report.results import TaskResults
from hyperpath.training.description import ModelDescription


def methods(
    config: Config, tasks: Sequence[TaskResults], store: Mapping[str, Any], n_slides: int, n_patches: int
) -> str:
    """`store` is the attributes of one of the run's feature stores."""
    sentences = [_features(config, store, n_slides, n_patches), *map(_splits, tasks)]
    versions = {"HyperPath": __version__}
    versions |= {name: store["versions"].get(name) for name in ("torch", "timm", "open_clip_torch", "openslide-bin")}
    if tasks:
        saved = [ModelDescription.read(tasks[0].folder / "models" / model.name) for model in config.models]
        sentences += [
            f"The models were {', '.join(_model(model, config) for model in config.models)}.",
            _texts(config, tasks),
        ]
        by_settings: dict[Train, list[str]] = {}
        for model, description in zip(config.models, saved, strict=True):
            if model.model != "mi_zero":
                by_settings.setdefault(description.train, []).append(model.name)
        sentences += [_training(train, names if len(by_settings) > 1 else []) for train, names in by_settings.items()]
        sentences.append(
            "Metrics are means over folds, with F1 and accuracy at the most probable class; a patient's probability is "
            f"the mean over their slides. 95% intervals combine {RESAMPLES:,} bootstrap resamples of patients (of "
            "sites, for unseen sites), shared by all folds and models, with the variation between outer folds."
        )
        versions |= saved[0].versions
    software = ", ".join(f"{name} {version}" for name, version in versions.items() if version)
    return " ".join(filter(None, [*sentences, f"Software: {software}."]))


def _features(config: Config, store: Mapping[str, Any], n_slides: int, n_patches: int) -> str:
    encoder, tiling = store["encoder"], store["tiling"]
    named = NAMED.get(encoder["name"])
    name = f"{named.title} ({named.citation})" if named else encoder["name"]
    if imported := store.get("imported"):
        source = "an unstated encoder" if name == "unknown" else f"{name}, as declared"
        return (
            f"Features of {n_patches:,} patches from {n_slides:,} slides were imported ({imported['recipe']}; from "
            f"{source}). Regions: {imported['regions']}, and a region's feature is the mean of its patches'."
        )
    return (
        f"{n_slides:,} slides were cut at {tiling['mpp']:g} µm/px into {tiling['region_px']} px regions and "
        f"{tiling['patch_px']} px patches; the {n_patches:,} patches with at least {tiling['min_tissue']:.0%} tissue"
        f"{' (from mask files, where given)' * bool(config.masks)}, and their regions, were encoded by {name} in "
        f"{encoder['precision']}, with frozen weights (SHA-256 of the tensors {encoder['weights_sha256'][:16]}…)."
    )


def _splits(task: TaskResults) -> str:
    splits, cohort = task.splits, task.table("cohort")
    counts = ", ".join(f"{(cohort['label'] == label).sum()} {label}" for label in task.classes)
    outer = f"the table's column “{splits.fold_column}” gave the outer folds" if splits.fold_column else ""
    shares = f"{splits.train:.0%}/{splits.val:.0%}/{1 - splits.train - splits.val:.0%}"
    how = {
        "sites": f"{outer or f'whole sites were dealt into {splits.outer} class-balanced outer folds'} (Howard et al., "
        f"Nature Communications 2021). Each in turn was split {_times(splits.inner)} by patient, {shares}, into "
        "training, validation and in-domain (IND) test slides, with all other folds as the out-of-domain (OOD) test",
        "kfold": f"{outer or f'patients were dealt into {splits.outer} stratified folds'}. Each in turn was the test "
        f"set, and {splits.val:.0%} of the other patients were set aside for validation, {_times(splits.inner)}",
        "few_shot": f"patients were split at random {_times(splits.outer)}, {shares}, into training, validation and "
        f"test parts, and {splits.shots} training slides of each class were drawn, one per patient",
        "fixed": f"the table's column “{splits.part_column}” fixed the parts, and training ran {_times(splits.inner)}",
    }[splits.protocol] + f" (seed {splits.seed})"
    how = f"{len(task.folds)} ready-made splits were used, after a check for leaks" if splits.files else how
    n_train = median(len(fold.parts["train"]) for fold in task.folds)
    return (
        f"For {task.name} ({counts} slides; {cohort['patient_id'].nunique()} patients), {how}. "
        f"{f'Sites are by {task.grouping}. ' * bool(task.grouping)}A model trained on a median of {n_train:g} slides."
    )


def _model(model: ModelChoice, config: Config) -> str:
    options = ", ".join(f"{key} {str(value).lower()}" for key, value in model.options.model_dump().items())
    no_text = "class prototypes in place of text" * (model.kind.text == "optional" and not config.uses_text(model))
    name = f"“{model.name}”" * (model.name != model.model)
    details = "; ".join(filter(None, [name, model.kind.citation, options, no_text]))
    return f"{model.kind.title} ({details})"


def _texts(config: Config, tasks: Sequence[TaskResults]) -> str:
    readers = [model for model in config.models if config.uses_text(model)]
    bare = [task.name for task in tasks if not config.tasks[task.name].descriptions]
    sentences = [
        "Prompts are listed in each model's model.json." * bool(readers),
        "A preset's own prompts are model-written, and no pathologist has reviewed them."
        * (bool(readers) and any(config.tasks[task.name].published for task in tasks)),
        f"For {', '.join(bare)}, the classes' concepts stood in for descriptions at both scales."
        * (bool(bare) and any(model.kind.text == "descriptions" and model.kind.citation for model in readers)),
    ]
    return " ".join(filter(None, sentences))


def _training(train: Train, models: Sequence[str]) -> str:
    robust = train.recipe == "robust"
    averaged = "the averaged weights were kept, or the last if their training AUC was over 0.02 higher"
    kept = (
        (averaged if robust else "the last weights were kept")
        if train.early_stopping == "none"
        else f"the weights with the lowest validation {train.early_stopping} were kept (patience {train.patience})"
    )
    return (
        f"Training{' of ' * bool(models)}{', '.join(models)} used Adam (learning rate {train.learning_rate:g}, "
        f"weight decay {train.weight_decay:g}), one slide a step with {train.sampling} sampling, for "
        f"{'up to ' * (train.early_stopping != 'none')}{train.epochs} epochs (seed {train.seed}); {kept}."
    ) + robust * (
        " In this robust recipe, each bag was shifted by a random multiple of another training slide's offset from its "
        "class mean, and weights were averaged over the last three quarters of the epochs. Except for models that "
        "read text, features were multiplied by the square root of the training slides' "
        "within-slide covariance (scaled to a mean eigenvalue of 1, plus 0.1)."
    )


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")
