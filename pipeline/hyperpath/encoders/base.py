"""The interface that every encoder has."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from hyperpath.devices import cpu_has_bfloat16
from hyperpath.encoders.int8 import in_int8
from hyperpath.encoders.text import TextTower
from hyperpath.errors import InputError

_DEFAULT_BATCH = {"cpu": 8, "cuda": 128}
_MIN_COSINE = 0.99

log = logging.getLogger(__name__)


class ImageInput(NamedTuple):
    """What an image tower expects. A patch is resized whole, never cropped."""

    size_px: tuple[int, int]
    """Height and width."""
    mean: Sequence[float]
    std: Sequence[float]
    interpolation: str = "bicubic"


class Towers(NamedTuple):
    image: nn.Module
    """Normalised images [B, 3, H, W] to the vectors [B, D] that are stored."""
    image_input: ImageInput
    output: str
    """Which vector that is: `pooled`, or `projected` when it is already in the joint space."""
    projection: Tensor | None = None
    """[D, J], from a pooled vector into the joint space."""
    text: TextTower | None = None


class Encoder:
    """A frozen encoder on a device. `hyperpath.load_encoder` makes one."""

    def __init__(self, name: str, towers: Towers, device: torch.device, precision: str = "auto") -> None:
        self.name, self.device, self.towers = name, device, towers
        for module in filter(None, (towers.image, towers.text)):
            module.eval().requires_grad_(False)
        self.batch_size = _DEFAULT_BATCH.get(device.type, 8)
        self.precision = precision if precision != "auto" else "float16" if device.type == "cuda" else "float32"
        self._unproven = precision != "auto"
        if device.type != "cpu" and precision == "int8":
            raise InputError("encoder.precision: int8 is for CPUs. Remove it, or set compute.device to cpu.")

    @cached_property
    def weights_sha256(self) -> str:
        """A digest of the tensors themselves, whichever file format they came in."""
        modules = [module for module in (self.towers.image, self.towers.text) if module is not None]
        tensors = [tensor for module in modules for _, tensor in sorted(module.state_dict().items())]
        sha = hashlib.sha256()
        for tensor in tensors if self.towers.projection is None else [*tensors, self.towers.projection]:
            sha.update(tensor.detach().cpu().contiguous().numpy().data)
        return sha.hexdigest()

    @cached_property
    def text_tower(self) -> TextTower:
        """The text tower, on the device. Each tower moves there on first use, since most jobs need only one."""
        if self.towers.text is None:
            raise InputError(
                f"{self.name} has no text tower. Use conch, plip, quiltnet or an open_clip model for texts."
            )
        return self.towers.text.to(self.device)

    @cached_property
    def _image_tower(self) -> nn.Module:
        return self.towers.image.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def _network(self) -> Callable[[Tensor], Tensor]:
        """The image tower, in the chosen precision."""
        if self.precision == "int8":
            return in_int8(self._image_tower, self.towers.image_input.size_px)
        if self.precision == "float32":
            return self._image_tower
        return torch.autocast(self.device.type, getattr(torch, self.precision))(self._image_tower.__call__)

    @cached_property
    def _normalisation(self) -> Tensor:
        """The factors and offsets for a whole row of pixels. Broadcasting over three channels is twice as slow."""
        spec = self.towers.image_input
        mean, std = torch.tensor([list(spec.mean), list(spec.std)]).repeat(1, spec.size_px[1])
        return torch.stack([1 / (255 * std), -mean / std]).to(self.device)

    @torch.inference_mode()
    def encode(self, patches: Sequence[np.ndarray]) -> Tensor:
        """float32 [B, D] as stored, from one batch of uint8 [H, W, 3]. On CUDA it returns before the GPU is done.

        If the GPU runs out of memory, the batch is halved, and `batch_size` with it.
        """
        try:
            return self._network(self.prepare(patches)).float()
        except torch.OutOfMemoryError:
            if len(patches) == 1:
                raise
        # Outside the handler, which would keep the failed batch's tensors alive.
        self.batch_size = min(self.batch_size, half := len(patches) // 2)
        log.warning("out of GPU memory; the batch is now %d", self.batch_size)
        return torch.cat([self.encode(patches[:half]), self.encode(patches[half:])])

    def prepare(self, patches: Sequence[np.ndarray]) -> Tensor:
        """The image tower's input, float32 [B, 3, H, W] with channels last, resized and normalised on the device."""
        spec, on_gpu = self.towers.image_input, self.device.type == "cuda"
        batch = torch.empty((len(patches), *patches[0].shape), dtype=torch.uint8, pin_memory=on_gpu)
        np.stack(patches, out=batch.numpy())
        images = batch.to(self.device, non_blocking=True).permute(0, 3, 1, 2)
        rows = resize(images.float() if on_gpu else images, spec).permute(0, 2, 3, 1).flatten(2)
        factors, offsets = self._normalisation
        return torch.addcmul(offsets, rows, factors).unflatten(2, (-1, 3)).permute(0, 3, 1, 2)

    def batches(self, patches: Iterable[np.ndarray]) -> Iterator[Tensor]:
        """`encode`, for any number of patches."""
        source = iter(patches)
        while batch := list(islice(source, self.batch_size)):
            vectors = self.encode(batch)
            if self._unproven:
                self._prove_precision(batch[:2], vectors[:2])
            yield vectors

    @torch.inference_mode()
    def _prove_precision(self, patches: Sequence[np.ndarray], vectors: Tensor) -> None:
        """How much a low precision costs depends on the weights, so it is tried on the first patches."""
        if self.device.type == "cpu" and self.precision == "bfloat16" and not cpu_has_bfloat16():
            print("Warning: this CPU has no bfloat16 instructions, so that precision is slower than float32.")
        cosine = torch.cosine_similarity(self._image_tower(self.prepare(patches)), vectors).mean().item()
        if not cosine >= _MIN_COSINE:
            raise InputError(
                f"In {self.precision}, {self.name}'s features have a cosine of {cosine:.3f} with those in float32, "
                f"and at least {_MIN_COSINE} is required. Remove encoder.precision."
            )
        self._unproven = False

    def embed_images(self, pixels: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
        """Unit vectors float32 [N, J], in the joint space if there is one, from uint8 RGB [N, H, W, 3]."""
        patches = [np.asarray(patch) for patch in pixels]
        if not patches or any(p.dtype != np.uint8 or p.ndim != 3 or p.shape[2] != 3 for p in patches):
            raise ValueError("pixels must be uint8 RGB of shape [N, H, W, 3], with N at least 1")
        # With Pillow, as the encoders' authors resize, the vectors equal theirs. `resize` is a grey level off at most.
        exact = (_resize_with_pillow(patch, self.towers.image_input) for patch in patches)
        vectors = torch.cat(list(self.batches(exact if self.device.type == "cpu" else patches))).cpu()
        if self.towers.projection is not None:
            vectors = vectors @ self.towers.projection
        return functional.normalize(vectors, dim=-1).numpy()

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Joint-space unit vectors, float32 [N, J]."""
        if isinstance(texts, str) or not len(texts):
            raise ValueError("texts must be a list of at least one string")
        return self.text_tower.embed(texts).cpu().numpy()


def resize(images: Tensor, spec: ImageInput) -> Tensor:
    """Pillow's antialiased resize, less its rounding, for [B, 3, H, W] in 0 to 255. Only a CPU takes uint8."""
    if images.shape[2:] == spec.size_px:
        return images
    return functional.interpolate(images, spec.size_px, mode=spec.interpolation, antialias=True).clamp_(0, 255)


def _resize_with_pillow(patch: np.ndarray, spec: ImageInput) -> np.ndarray:
    return np.asarray(Image.fromarray(patch).resize(spec.size_px[::-1], Image.Resampling[spec.interpolation.upper()]))
