import hashlib
import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from hyperpath import InputError, load_encoder
from hyperpath.encoders import conch
from hyperpath.encoders.base import resize

pytestmark = pytest.mark.xdist_group("conch")


@pytest.fixture(scope="module")
def encoder(conch_weights, conch_tokenizer):
    return load_encoder("conch", conch_weights, conch_tokenizer, device="cpu")


@pytest.fixture(scope="module")
def expected(data):
    return json.loads((data / "conch/expected.json").read_text())


@pytest.fixture(scope="module")
def pixels(data, expected):
    return np.stack([Image.open(data / "conch" / name).convert("RGB") for name in expected["images"]])


def pillow_resize(pixels):
    return np.stack([Image.fromarray(image).resize((448, 448), Image.Resampling.BICUBIC) for image in pixels])


def test_images_match_upstream(encoder, expected, pixels):
    np.testing.assert_allclose(encoder.embed_images(pixels), expected["image_embedding"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(encoder.encode(pillow_resize(pixels)), expected["image_pooled"], atol=1e-4, rtol=0)
    assert torch.cosine_similarity(encoder.encode(pixels), torch.tensor(expected["image_pooled"])).min() > 0.999999


def test_texts_match_upstream(encoder, expected):
    assert [row[row > 0].tolist() for row in encoder.text_tower.tokenize(expected["texts"])] == expected["token_ids"]
    np.testing.assert_allclose(encoder.embed_texts(expected["texts"]), expected["text_embedding"], atol=1e-5, rtol=0)
    for text, embedding in zip(expected["texts"], expected["text_embedding"], strict=True):
        np.testing.assert_allclose(encoder.embed_texts([text])[0], embedding, atol=1e-5, rtol=0)


def test_trimmed_prompts_give_the_padded_output_and_gradient(encoder, monkeypatch):
    tower, texts, results = encoder.text_tower, ["luad", "lung squamous cell carcinoma"], []
    context = 0.02 * torch.randn(2, 8, 768, generator=torch.Generator().manual_seed(0))
    for trim, length in ((True, 15), (False, 127)):
        monkeypatch.setattr(tower, "skips_padding", trim)
        tokens = tower.prompt_tokens(texts, 8)
        assert tokens.shape == (2, length)
        output = tower(tokens, context.requires_grad_())
        results.append((output, *torch.autograd.grad(output[:, :9].sum(), context), tower.end_states(texts)))
    assert results[0][1].abs().max() > 1e-3
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("dtype", "limit"), [(torch.float32, 0.35), (torch.uint8, 0.02)], ids=["gpu", "cpu"])
def test_the_extractors_resize_is_within_rounding_of_pillows(encoder, pixels, dtype, limit):
    ours = resize(torch.from_numpy(pixels).permute(0, 3, 1, 2).to(dtype), encoder.towers.image_input)
    assert np.abs(ours.permute(0, 2, 3, 1).float().numpy() - pillow_resize(pixels)).mean() < limit


def test_a_position_table_for_another_grid_is_resized(conch_weights, tmp_path):
    state = torch.load(conch_weights, mmap=True)["state_dict"]
    state["module.visual.trunk.pos_embed"] = torch.full((1, 197, 768), 0.25)
    torch.save({key: value.half() for key, value in state.items()}, tmp_path / "224.bin")
    positions = load_encoder("conch", tmp_path / "224.bin").towers.image.trunk.pos_embed
    torch.testing.assert_close(positions.data, torch.full((1, 785, 768), 0.25))
    (tmp_path / "224.bin").unlink()


def test_another_models_checkpoint_is_refused(tmp_path):
    torch.save({"cls_token": torch.zeros(1)}, tmp_path / "uni.bin")
    with pytest.raises(InputError, match=r"uni\.bin is not CONCH's checkpoint"):
        load_encoder("conch", tmp_path / "uni.bin")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("name", ["conch", "timm:resnet18", "open_clip:ViT-S-32-alt"])
def test_a_checkpoint_that_holds_code_is_not_run(tmp_path, name):
    torch.save({"weight": Trap(tmp_path / "ran")}, tmp_path / "trap.bin")
    with pytest.raises(InputError, match=r"trap\.bin"):
        load_encoder(name, tmp_path / "trap.bin")
    assert not (tmp_path / "ran").exists()


def test_the_tokenizer_is_fetched_once_and_checked(conch_tokenizer, serve, monkeypatch, tmp_path):
    assert hashlib.sha256(conch_tokenizer.read_bytes()).hexdigest() == conch.TOKENIZER_SHA256
    served = Path(tmp_path, "served.json")
    monkeypatch.setattr(conch, "TOKENIZER_URL", f"{serve(tmp_path)}/{served.name}")
    served.write_text("{}")
    with pytest.raises(InputError, match=r"encoder\.tokenizer"):
        conch._load_tokenizer(None)
    served.write_bytes(conch_tokenizer.read_bytes())
    conch._load_tokenizer(None)
    served.unlink()
    assert conch._load_tokenizer(None)(["luad"])[0, :4].tolist() == [1, 4983, 2, 0]
