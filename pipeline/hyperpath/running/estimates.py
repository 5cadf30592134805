"""What a run will cost, for `hyperpath check`."""

import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from hyperpath.config import Config
from hyperpath.cores import available_cores
from hyperpath.devices import cpu_has_bfloat16
from hyperpath.encoders.base import Encoder
from hyperpath.errors import InputError, SlideError
from hyperpath.running.plan import Plan
from hyperpath.slides.records import SlideFile, SlideRecord
from hyperpath.slides.slide import Slide
from hyperpath.slides.tiling import tile

_SAMPLE_SLIDES, _SAMPLE_SECONDS = 16, 3.0
_BYTES_PER_SQUARE_MICRON = 1.5  # A 40× scan at about 0.1 byte a pixel. Scanner settings move it severalfold.
_PICTURE_BYTES = 1.2e6  # A full-size slide's thumbnail and the two copies of its overlay.
_ASSUMED_WIDTH = 512


def expected_patches(
    config: Config, slides: Sequence[SlideFile], records: Mapping[str, SlideRecord]
) -> tuple[int, str]:
    """The count, and what it rests on. Glass compresses to little, so a file's size follows its tissue."""
    if config.features:
        return sum(records[slide.id].n_patches for slide in slides), "counted"
    total_bytes = sum(slide.size for slide in slides)
    present = sorted((slide for slide in slides if slide.path.exists()), key=lambda slide: slide.identity)
    patches, sampled_bytes, n_sampled, deadline = 0, 0, 0, time.monotonic() + _SAMPLE_SECONDS
    for file in present[:_SAMPLE_SLIDES]:
        with suppress(SlideError), Slide(file.path, file.mpp) as slide:
            patches += len(tile(slide, config.tiling, file.companion, available_cores()).grid.xy_level0)
            sampled_bytes, n_sampled = sampled_bytes + file.size, n_sampled + 1
        if time.monotonic() > deadline:
            break
    if n_sampled:
        return round(patches * total_bytes / sampled_bytes), f"from tiling {n_sampled} of {len(slides)} slides"
    patch_area = (config.tiling.patch_px * config.tiling.mpp) ** 2
    return round(total_bytes / _BYTES_PER_SQUARE_MICRON / patch_area), "a rough guess from the files' sizes"


def extraction_time(encoder: Encoder, config: Config, n_patches: int) -> str:
    on_gpu = encoder.device.type == "cuda"
    batch = [np.zeros((config.tiling.patch_px, config.tiling.patch_px, 3), np.uint8)] * (
        encoder.batch_size if on_gpu else 4
    )
    if on_gpu:
        encoder.encode(batch).cpu()  # The first batch of a size chooses its kernels.
    start = time.perf_counter()
    encoder.encode(batch).cpu()
    rate = len(batch) / (time.perf_counter() - start)
    minutes = n_patches / rate / 60
    duration = f"{minutes / 60:,.1f} hours" if minutes > 90 else f"{max(1, round(minutes))} min"
    text = f"Time: encoding takes about {duration} here, at {rate:,.1f} patches/s. Reading and training add to that."
    faster = _faster_precision(encoder) if minutes > 90 else None
    return text + (f" `encoder.precision: {faster}` suits this CPU; see docs/encoders.md." if faster else "")


def _faster_precision(encoder: Encoder) -> str | None:
    if encoder.precision != "float32":
        return None
    if cpu_has_bfloat16():
        return "bfloat16"
    weights = list(encoder.towers.image.parameters())  # int8 leaves convolutions in float32.
    in_matrices = sum(weight.numel() for weight in weights if weight.ndim == 2)
    return "int8" if 2 * in_matrices > sum(weight.numel() for weight in weights) else None


def disk_use(plan: Plan, slides: Sequence[SlideFile], n_patches: int, width: int | None) -> str:
    """Too little room for what is still to be written is an `InputError`."""
    config = plan.config
    stores = n_patches * (2 * (width or _ASSUMED_WIDTH) + 24)
    pictures = 0 if config.features else sum(min(_PICTURE_BYTES, slide.size / 10) for slide in slides)
    sizes = sorted((slide.remote.size for slide in slides if slide.remote and not slide.path.exists()), reverse=True)
    at_once = sum(sizes if config.keep_slides else sizes[: config.gdc.connections + 1])
    free = shutil.disk_usage(config.cache or config.results).free
    text = f"Disk: about {_bytes(stores + pictures)} for features and pictures"
    text += f", and {_bytes(at_once)} at a time for {_bytes(sum(sizes))} of downloads" if sizes else ""
    text += f"; {_bytes(free)} is free."
    # An earlier run's stores are already counted as used, so only a first run can be judged.
    if stores + pictures + at_once > free and not any(config.results.glob("features/*/*.zarr")):
        raise InputError(f"{text} Move `results`{', or set keep_slides: false' * bool(sizes and config.keep_slides)}.")
    return text


def _bytes(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{max(1, round(count / 1e6))} MB"
