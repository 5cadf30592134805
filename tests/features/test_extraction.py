import numpy as np
import pytest
import zarr

from hyperpath import InputError, Slide, SlideError, load_bag, load_encoder
from hyperpath.config import Tiling
from hyperpath.features.extraction import extract_bag
from hyperpath.features.store import save_bag
from hyperpath.slides.tiling import tile
from support.bags import make_bag
from support.pixels import damage_tiles, small_slide

TILING = Tiling(patch_px=64, region_px=256)


@pytest.fixture(scope="module")
def encoder(tiny_clip):
    return load_encoder(tiny_clip, device="cpu")


def extract(path, encoder, threads=1):
    with Slide(path) as slide:
        return extract_bag(slide, tile(slide, TILING).grid, TILING, encoder, threads, lambda share: None)


def test_rows_are_the_encoders_vectors_of_read_patches_for_any_number_of_workers(tmp_path, encoder):
    slide = Slide(small_slide(tmp_path / "s.svs", mpp=0.2527, side=1000))
    bag, other = extract(slide.path, encoder), extract(slide.path, encoder, threads=4)
    assert np.array_equal(bag.features, other.features)
    assert np.array_equal(bag.xy_level0, other.xy_level0)
    patches, regions = (
        slide.read_patches(bag.xy_level0, size_px=64),
        slide.read_patches(bag.region_xy_level0, 2.007, 64),
    )
    np.testing.assert_allclose(bag.features, encoder.encode(patches), atol=2e-3)
    np.testing.assert_allclose(bag.region_features, encoder.encode(regions), atol=2e-3)


def test_patches_on_an_undecodable_tile_are_dropped_and_counted(tmp_path, encoder):
    whole = extract(small_slide(tmp_path / "s.svs", side=512), encoder)
    damage_tiles(tmp_path / "s.svs", [9])
    bag = extract(tmp_path / "s.svs", encoder)
    kept = (whole.xy_level0 != [64, 64]).any(axis=1)
    assert (bag.attrs["n_unreadable"], bag.attrs["n_patches"]) == (1, 63)
    assert np.array_equal(bag.xy_level0, whole.xy_level0[kept])
    np.testing.assert_allclose(bag.features, whole.features[kept], atol=2e-3)
    damage_tiles(tmp_path / "s.svs", range(4))
    with pytest.raises(SlideError, match="over 5% of its 64 patches"):
        extract(tmp_path / "s.svs", encoder)


def test_damage_in_an_upper_level_loses_no_tissue(tmp_path, encoder):
    damage_tiles(small_slide(tmp_path / "s.svs", side=512), [0, 3], page=2)
    bag = extract(tmp_path / "s.svs", encoder)
    assert (len(bag.features), len(bag.region_features), bag.attrs["n_unreadable"]) == (64, 4, 0)


@pytest.fixture
def store(tmp_path):
    save_bag(make_bag(np.random.default_rng(0).normal(size=(5000, 8))), tmp_path / "s.zarr")
    return tmp_path / "s.zarr"


def test_a_store_is_a_few_files_that_plain_zarr_reads(store):
    group, bag = zarr.open_group(store, mode="r"), load_bag(store)
    assert group.metadata.zarr_format == 3
    assert sum(path.is_file() for path in store.rglob("*")) == 11
    assert bag.features.dtype == np.float16
    for name in ("features", "xy_level0", "region", "region_features", "region_xy_level0"):
        assert np.array_equal(group[name][:], getattr(bag, name))


@pytest.mark.parametrize("chunk", ["features/c.0.0", "region/c.0", "features/zarr.json", "zarr.json"])
@pytest.mark.parametrize("harm", ["delete", "flip", "cut"])
def test_a_lost_or_damaged_file_is_an_error_with_a_remedy(store, chunk, harm):
    content = (store / chunk).read_bytes()
    (store / chunk).unlink()
    if harm != "delete":
        (store / chunk).write_bytes(content[:50] if harm == "cut" else bytes([content[0] ^ 1]) + content[1:])
    with pytest.raises(InputError, match="to rebuild that slide"):
        load_bag(store)


def test_a_failed_write_leaves_the_old_store_and_no_debris(store, monkeypatch):
    def full_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zarr.Group, "create_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_bag(make_bag(np.ones((1, 8))), store)
    assert list(store.parent.iterdir()) == [store]
    assert len(load_bag(store).features) == 5000
