"""What the benchmarks share: slides stitched from real tissue, OpenSlide's way of reading them, and the command."""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import openslide
import tifffile
import yaml
from PIL import Image

from hyperpath.demo.aperio import encode_tile, write_svs
from hyperpath.demo.cohort import demo_slides
from hyperpath.demo.histology import draw_slide

DATA = Path(os.environ.get("HYPERPATH_TEST_DATA", Path(__file__).parents[2] / "shared/data")).absolute()
HYPERPATH = Path(sys.executable).with_name("hyperpath")


def run_workflow(folder, config, *arguments, quiet=False):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    subprocess.run([HYPERPATH, "run", "config.yaml", *arguments], cwd=folder, check=True, capture_output=quiet)


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def table_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table_head(*titles):
    table_row(*titles)
    print("|---" * len(titles) + "|")


def in_new_process(function, *arguments):
    """A child inherits its parent's peak memory, so the parent does no work itself."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def stitch(path, mpp, codec="jpeg", crops_a_side=8, tile_px=240):
    """A pyramid of the 1024 px TCGA crops, each turned at random. Without the test data, of the demo's drawings."""
    rng = np.random.default_rng(0)
    crops = [np.asarray(Image.open(file).convert("RGB")) for file in sorted((DATA / "tiles/tcga").glob("*.jpg"))]
    crops = crops or [_drawn_crop(slide, rng) for slide in demo_slides()[:3]]
    order = np.resize(rng.permutation(len(crops)), (crops_a_side, crops_a_side))
    pixels = np.vstack([np.hstack([np.rot90(crops[i], rng.integers(4)) for i in row]) for row in order])
    write_svs(path, pixels, {"MPP": mpp}, codec=codec, tile_px=tile_px)
    return path


def _drawn_crop(slide, rng):
    """With this much grain its JPEG tiles are as large, and as slow to decode, as those of the TCGA crops."""
    drawing = draw_slide(slide._replace(mpp=0.25))[1300:2324, 2000:3024]
    return (drawing + rng.normal(0, 8, drawing.shape)).clip(0, 255).astype(np.uint8)


def repeat(source, path, times):
    """A pyramid of `times` × `times` copies of a JPEG one whose levels are whole tiles. No tile is encoded again."""
    with tifffile.TiffFile(source) as small, tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for page in (page for page in small.pages if page.is_tiled):
            tiles = [data for data, _ in small.filehandle.read_segments(page.dataoffsets, page.databytecounts)]
            order = np.tile(np.arange(len(tiles)).reshape(page.chunked[:2]), (times, times))
            tiff.write(
                (tiles[index] for index in order.flat),
                shape=(times * page.imagelength, times * page.imagewidth, 3),
                dtype=np.uint8,
                tile=page.tile,
                compression="jpeg",
                compressionargs={"outcolorspace": "rgb"},
                photometric="rgb",
                metadata=None,
                description=page.description,
            )
    return path


def full_size_slide(path, downsamples, size=(100_000, 80_000), tile_px=256):
    """A 40× slide laid out as a real TCGA overview is: real tissue tiles where that is stained, and glass elsewhere."""
    overview = Image.open(DATA / "thumbnails/TCGA-A1-A0SB_pen_and_fat.jpg").convert("RGB")
    crop = np.asarray(Image.open(min((DATA / "tiles/tcga").glob("*.jpg"))).convert("RGB"))[:tile_px, :tile_px]
    glass, tissue = (encode_tile(tile, "jpeg") for tile in (np.full_like(crop, 242), np.ascontiguousarray(crop)))
    description = f"Aperio Image Library v12.0.15\r\n{size[0]}x{size[1]}|MPP = 0.25"
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for step in downsamples:
            width, height = (side // step for side in size)
            grid = np.asarray(overview.resize((-(-width // tile_px), -(-height // tile_px))))
            tiles = (tissue if stained else glass for stained in (grid.min(axis=2) < 215).flat)
            tiff.write(
                np.asarray(overview.resize((width, height))) if step >= 16 else tiles,
                shape=(height, width, 3),
                dtype=np.uint8,
                tile=(tile_px, tile_px),
                compression="jpeg",
                compressionargs={"outcolorspace": "rgb"},
                photometric="rgb",
                metadata=None,
                description=description,
            )
    return path


def whole_patches(slide, span):
    """Corners of the grid patches that lie wholly inside the slide."""
    xs, ys = (range(0, max(1, side - span + 1), span) for side in (slide.width, slide.height))
    return np.array([(x, y) for y in ys for x in xs])


def openslide_patches(path, xy, span, size_px=512):
    """OpenSlide per patch at level 0, on white, with Pillow's bicubic resize."""
    with openslide.OpenSlide(path) as slide:
        patches = []
        for x, y in xy.tolist():
            region = slide.read_region((x, y), 0, (span, span))
            if x + span > slide.dimensions[0] or y + span > slide.dimensions[1]:
                region = Image.alpha_composite(Image.new("RGBA", region.size, "white"), region)
            patches.append(np.asarray(region.convert("RGB").resize((size_px, size_px), Image.Resampling.BICUBIC)))
    return np.stack(patches)
