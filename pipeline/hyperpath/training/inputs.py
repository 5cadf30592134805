"""From stored bags to the vectors that every model of a run gets."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from hyperpath.errors import InputError
from hyperpath.features.store import Bag, load_bag
from hyperpath.models.base import SlideInput


class Bags:
    """Stores by slide id. Those read first stay in memory, up to a budget."""

    def __init__(self, stores: Mapping[str, Path], budget_gb: float) -> None:
        # A third holds float16 bags for all folds, and the rest their float32 inputs for one fold.
        self._stores, self._free_bytes = stores, budget_gb * 1e9 / 3
        self._held: dict[str, Bag] = {}

    def get(self, slide_id: str, hold: bool = True) -> Bag:
        if slide_id in self._held:
            return self._held[slide_id]
        store = self._stores[slide_id]
        bag = load_bag(store)
        if not (np.isfinite(bag.features).all() and np.isfinite(bag.region_features).all()):
            raise InputError(f"The features of {slide_id} hold NaN or infinity. Delete {store} and run again.")
        if hold and bag.features.nbytes <= self._free_bytes:
            self._free_bytes -= bag.features.nbytes
            self._held[slide_id] = bag
        return bag

    def prepared(self, prepare: Callable[[str, Bag], SlideInput]) -> Callable[[str], SlideInput]:
        """A function from a slide id to its input, which keeps the inputs of the bags that are held."""
        inputs: dict[str, SlideInput] = {}

        def load(slide_id: str) -> SlideInput:
            slide = inputs.get(slide_id) or prepare(slide_id, self.get(slide_id))
            return inputs.setdefault(slide_id, slide) if slide_id in self._held else slide

        return load


class InputSpace(nn.Module):
    """Stored features to unit vectors: ((x − mean) / std) @ projection, L2-normalised. It is saved with the model.

    The robust recipe goes on to (x − centre) @ emphasis, L2-normalised.
    """

    mean: Tensor | None
    std: Tensor | None
    projection: Tensor | None
    centre: Tensor | None
    emphasis: Tensor | None

    def __init__(self, **tensors: Tensor | None) -> None:
        super().__init__()
        for name in ("mean", "std", "projection", "centre", "emphasis"):
            self.register_buffer(name, tensors.pop(name, None))
        if tensors:
            raise TypeError(f"an input space has no {', '.join(tensors)}")

    @classmethod
    def standardising(cls, training_bags: Iterable[Bag]) -> "InputSpace":
        """For features with no text space. The statistics are over the training slides' patches, and no others."""
        count, total, squares = 0, torch.zeros((), dtype=torch.float64), torch.zeros((), dtype=torch.float64)
        for bag in training_bags:
            rows = torch.from_numpy(bag.features).double()
            count, total, squares = count + len(rows), total + rows.sum(dim=0), squares + rows.square().sum(dim=0)
        mean = total / count
        std = (squares / count - mean**2).clamp(min=0).sqrt()
        # A channel that is all but dead in training would otherwise swamp the rest when a test slide wakes it.
        return cls(mean=mean.float(), std=std.clamp(min=max(1e-12, 0.01 * std.mean().item())).float())

    def forward(self, slide_id: str, bag: Bag, side: int, device: torch.device) -> SlideInput:
        patches, regions, region, slot, raster = (
            torch.from_numpy(array).to(device)
            for array in (bag.features, bag.region_features, bag.region, *_places(bag, side))
        )
        (patches, patch_lengths), (regions, region_lengths) = self._unit(patches), self._unit(regions)
        if self.centre is not None and self.emphasis is not None:
            patches, regions = (functional.normalize((x - self.centre) @ self.emphasis) for x in (patches, regions))
        return SlideInput(slide_id, patches, region, regions, slot, raster, patch_lengths, region_lengths)

    def _unit(self, stored: Tensor) -> tuple[Tensor, Tensor]:
        rows = stored.float()
        if self.mean is not None and self.std is not None:
            rows = (rows - self.mean) / self.std
        if self.projection is not None:
            rows = rows @ self.projection
        lengths = rows.norm(dim=1, keepdim=True).clamp(min=1e-12)
        as_stored = self.mean is None and self.projection is None
        return rows / lengths, lengths if as_stored else torch.ones_like(lengths)


def _places(bag: Bag, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each patch's slot in its region's grid, and the raster order. Without coordinates, the rows' order stands in."""
    xy, span = (bag.xy_um, "patch_span_um") if bag.xy_level0 is None else (bag.xy_level0, "patch_span_level0")
    if xy is not None and bag.attrs.get(span):
        column, row = (xy / bag.attrs[span] + 0.5).astype(np.int64).T
        return row % side * side + column % side, np.lexsort((xy[:, 0], row))
    order = np.argsort(bag.region, kind="stable")
    rank = np.argsort(order) - np.searchsorted(bag.region[order], bag.region)
    return rank % side**2, np.arange(len(rank))
