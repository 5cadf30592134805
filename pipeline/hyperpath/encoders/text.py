"""A frozen open_clip text tower that takes learned context vectors and skips its padding."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from hyperpath.errors import InputError

Tokenize = Callable[[list[str]], Tensor]
"""Texts to token ids [N, L], cut or padded to the tower's full length."""

_TEXTS_A_BATCH = 64


class TextTower(nn.Module):
    """`load_tokenizer` is called on first use, so that embedding images never needs the tokenizer."""

    def __init__(self, tower: Any, load_tokenizer: Callable[[], Tokenize], log_multiplier: Tensor) -> None:
        super().__init__()
        self.tower = tower
        self.multiplier = log_multiplier.exp().item()
        """What the encoder's training multiplied cosines by."""
        self._load_tokenizer = load_tokenizer
        self._class_token = getattr(tower, "cls_emb", None) is not None
        causal = getattr(tower, "attn_mask", None) is not None
        self.skips_padding = causal and (self._class_token or tower.pool_type in ("argmax", "eos"))
        """Padding can't reach an output that is read at or before it through a causal mask."""

    @cached_property
    def tokenize(self) -> Tokenize:
        return self._load_tokenizer()

    @property
    def token_table(self) -> nn.Embedding:
        if hasattr(self.tower, "token_embedding"):
            return self.tower.token_embedding
        return self.tower.transformer.get_input_embeddings()  # A Hugging Face tower.

    @cached_property
    def _context_start(self) -> int:
        """1 if the tokenizer has a start token, otherwise 0."""
        first, second = self.tokenize(["a", "the"])
        return int(first[0] == second[0])

    def prompt_tokens(self, texts: Sequence[str], n_context: int = 0) -> Tensor:
        """Token ids [N, L] with `n_context` places for learned vectors after the start token."""
        tokens, start = self.tokenize(list(texts)), self._context_start
        full_length, lengths = tokens.shape[1], self._lengths(tokens)
        if n_context:
            if lengths.max() + n_context > full_length:
                raise InputError(
                    f"The text '{texts[int(lengths.argmax())]}' leaves no room for {n_context} context vectors "
                    f"in the text tower's {full_length} tokens. Shorten it."
                )
            # Any ordinary word will do: it only has to count as neither padding nor the end.
            places = self.tokenize(["a"])[0, start].expand(len(tokens), n_context)
            tokens = torch.cat([tokens[:, :start], places, tokens[:, start:]], dim=1)[:, :full_length]
        if self.skips_padding:
            # One pad stays. CoCa's mask is shifted by one, so its class token sees the first pad.
            tokens = tokens[:, : int(lengths.max()) + n_context + 1]
        return tokens.to(self.token_table.weight.device)

    def forward(
        self, tokens: Tensor, context: Tensor | None = None, deep: Tensor | None = None, unit: bool = True
    ) -> Tensor:
        """Vectors [N, J] for `prompt_tokens`, with gradients to what fills the places.

        `context` [N, n_context, W] replaces their word embeddings. `deep` [layers, N, n_context, W] replaces their
        states before each layer.
        """
        replaced = {}
        if self._class_token:  # It keeps the last position's embedding, however short the prompt.
            positions = self.tower.positional_embedding
            replaced["positional_embedding"] = torch.cat([positions[: tokens.shape[1]], positions[-1:]])
        with ExitStack() as hooks:
            if context is not None:
                hooks.enter_context(self.token_table.register_forward_hook(lambda *call: self._fill(call[2], context)))
            for layer, states in () if deep is None else zip(self._layers, deep, strict=True):
                hooks.enter_context(layer.register_forward_pre_hook(partial(self._fill_input, states)))
            if self.skips_padding and tokens.is_cpu:  # A GPU waits for launches, not for arithmetic.
                self._spare_feed_forward(tokens, hooks)
            output = functional_call(self.tower, replaced, (tokens,))
        vectors = output[0] if isinstance(output, tuple) else output
        return functional.normalize(vectors, dim=-1) if unit else vectors

    @torch.no_grad()
    def end_states(self, texts: Sequence[str]) -> Tensor:
        """Unit vectors [layers, N, W]: the state of each text's end token after each layer."""
        tokens, states = self.prompt_tokens(texts), []
        with ExitStack() as hooks:
            for layer in self._layers:
                hooks.enter_context(layer.register_forward_hook(lambda *call: states.append(call[2])))
            self(tokens)
        return functional.normalize(torch.stack(states)[:, range(len(texts)), self._lengths(tokens) - 1], dim=-1)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        starts = range(0, len(texts), _TEXTS_A_BATCH)
        return torch.cat([self(self.prompt_tokens(texts[start : start + _TEXTS_A_BATCH])) for start in starts])

    @property
    def _layers(self) -> nn.ModuleList:
        if not hasattr(self.tower.transformer, "resblocks"):
            raise InputError("Deep prompts need one of open_clip's own text towers. Choose another encoder or model.")
        return self.tower.transformer.resblocks

    def _spare_feed_forward(self, tokens: Tensor, hooks: ExitStack) -> None:
        """Those layers are two thirds of the work. They get only the tokens whose states are read later."""
        past_end = torch.arange(tokens.shape[1]) - self._lengths(tokens)[:, None]
        masks = [past_end <= 0] * len(self._layers)
        if self._class_token:  # After the last layer only it is read, and the end token by `end_states`.
            masks = [functional.pad(mask, (0, 1), value=True) for mask in (*masks[1:], past_end == -1)]
        for layer, mask in zip(self._layers, masks, strict=True):
            hooks.enter_context(_only_where(mask, layer.get_submodule("mlp")))

    @cached_property
    def _pad(self) -> int:
        return int(self.tokenize(["a"])[0, -1])

    def _lengths(self, tokens: Tensor) -> Tensor:
        return tokens.shape[1] - (tokens != self._pad).flip(1).int().argmax(dim=1)

    def _fill(self, states: Tensor, vectors: Tensor) -> Tensor:
        start = self._context_start
        return torch.cat([states[:, :start], vectors, states[:, start + vectors.shape[1] :]], dim=1)

    def _fill_input(self, vectors: Tensor, _layer: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        return self._fill(inputs[0], vectors)


@contextmanager
def _only_where(mask: Tensor, layer: nn.Module) -> Iterator[None]:
    """Runs a layer that treats each token of [N, L, W] alone on those in `mask` [N, L]. The others get zeros."""
    rows = mask.flatten().nonzero()[:, 0]

    def spread(_layer: nn.Module, _inputs: tuple[Tensor], output: Tensor) -> Tensor:
        return output.new_zeros(mask.numel(), output.shape[1]).index_copy_(0, rows, output).unflatten(0, mask.shape)

    with (
        layer.register_forward_pre_hook(lambda _, inputs: inputs[0].flatten(0, 1).index_select(0, rows)),
        layer.register_forward_hook(spread),
    ):
        yield
