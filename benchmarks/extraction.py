"""From a 40× JPEG slide to stored features, against the usual recipe on the same cores and device.

    extraction.py [ENCODER...]     resnet18, conch, or either with a precision, as in conch:bfloat16

This is the GPU benchmark too. It needs no network, Snakemake or test data: weights are generated, and without the test
data so is the tissue. Only HyperPath also encodes the regions. Loading the encoder is not counted.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from generated import write_weights
from hyperpath import Slide, load_encoder
from hyperpath.config import Tiling
from hyperpath.cores import available_cores
from hyperpath.features.extraction import extract_bag
from hyperpath.features.store import save_bag
from hyperpath.slides.tiling import tile
from material import repeat, stitch, table_head, table_row
from usual_recipe import Patches, extract

ON_GPU = torch.cuda.is_available()
CPU_CROPS_A_SIDE = {"resnet18": 20, "conch": 6}
USUAL_BATCH = 32 if ON_GPU else 8  # A worker reads a whole batch, so a larger one leaves the GPU idle at first.


def write_slide(folder, model):
    """For a GPU, 3,700 patches, as in a usual TCGA slide. 15 crops a side make whole tiles at every level."""
    if ON_GPU:
        return repeat(stitch(folder / "part.svs", 0.2527, crops_a_side=15), folder / "slide.svs", 4)
    return stitch(folder / "slide.svs", 0.2527, crops_a_side=CPU_CROPS_A_SIDE[model])


def compare(folder, model, precision="auto"):
    path, cores = write_slide(folder, model), available_cores()
    name, weights = write_weights(model, folder)
    encoder, plain = load_encoder(name, weights, precision=precision), load_encoder(name, weights)
    tower, spec = plain.towers.image.to(plain.device), plain.towers.image_input
    with Slide(path) as slide:
        grid = tile(slide, Tiling()).grid
        warm_up = list(slide.read_patches(grid.xy_level0[: encoder.batch_size if ON_GPU else 1]))
    tower(plain.prepare(warm_up).contiguous()).cpu(), encoder.embed_images(warm_up), encoder.weights_sha256

    start = time.perf_counter()
    patches = Patches(path, grid.xy_level0, grid.patch_span, spec)
    usual = extract(patches, tower, plain.device, USUAL_BATCH, cores, folder / "usual.h5")
    middle = time.perf_counter()
    with Slide(path) as slide:
        save_bag(bag := extract_bag(slide, grid, Tiling(), encoder, cores, float), folder / "ours.zarr")
    theirs, ours = len(usual) / (middle - start), len(usual) / (time.perf_counter() - middle)
    cosine = torch.cosine_similarity(usual, torch.from_numpy(bag.features).float()).mean()
    table_row(
        model, encoder.precision, len(usual), f"{theirs:.2f}", f"{ours:.2f} ({ours / theirs:.1f}×)", f"{cosine:.4f}"
    )


if __name__ == "__main__":
    print(torch.cuda.get_device_name() if ON_GPU else "No GPU", f"and {available_cores()} cores\n")
    table_head("Encoder", "Precision", "Patches", "Usual, patches/s", "HyperPath", "Cosine, generated weights")
    for choice in sys.argv[1:] or ["resnet18", "conch", "conch:bfloat16" if ON_GPU else "conch:int8"]:
        with TemporaryDirectory() as temporary:
            compare(Path(temporary), *choice.split(":"))
