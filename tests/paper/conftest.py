from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from ranet_plugin.data.simulator import Recipe, Scene, write_scene
from ranet_plugin.models.paper.synthetic import random_model, random_network
from ranet_plugin.models.weights.loading import save_network
from ranet_plugin.settings import Settings

GOLDEN = Path(__file__).with_name("golden")


@pytest.fixture(scope="session")
def golden():
    """By model, what its authors' code computes from the weights of `random_network`."""
    return cache(lambda model: dict(np.load(GOLDEN / f"{model}.npz")))


@pytest.fixture(scope="session")
def keys():
    """By model, the shape of each entry of its authors' state dict."""

    def read(model):
        rows = (line.split("\t") for line in (GOLDEN / f"{model}.tsv").read_text().splitlines()[1:])
        return {k: tuple(int(n) for n in shape.split("x") if n.isdigit()) for k, shape, _ in rows}

    return read


@pytest.fixture(scope="session")
def network():
    """The full-size torch networks. Tests must not change them."""
    return cache(lambda model: random_network(model).requires_grad_(False))


@pytest.fixture(scope="module")
def fast_model():
    """The full-size models with every saving, as OpenVINO runs them in fp32."""

    @cache
    def build(model):
        with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            patch.setenv("RANET_CACHE", folder)
            return random_model(Settings(model=model, backend="openvino", precision="fp32"))

    return build


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("RANET_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def narrow(tmp_path_factory):
    """By model, a file for `--weights` that holds a narrow network with random weights."""

    @cache
    def write(model):
        path = tmp_path_factory.mktemp("narrow") / f"{model}.safetensors"
        save_network(model, random_network(model, narrow=True), path)
        return path

    return write


@pytest.fixture(scope="session")
def tiny_hot(tmp_path_factory):
    """A simulated data set with three training and two test videos of four small frames."""
    root = tmp_path_factory.mktemp("hot")
    for seed, name in enumerate(("one", "two", "coin", "ball", "coin")):
        scene = Scene(Recipe(seed, frames=4, width=96, height=64))
        write_scene(scene, root, name, split="train" if seed < 3 else "test")
    return root
