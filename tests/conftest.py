import gc
import os
import shlex
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from helpers import Workspace, write

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=40,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# As the command line does. Scripts that the tests start keep pandas' own choice.
pd.set_option("mode.string_storage", "python")
gc.set_threshold(200_000)
os.environ["DVC_NO_ANALYTICS"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"
# Two test workers with two spinning threads each would starve one another.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("FOLDPROOF_STORE", None)
# dvc.yaml calls `foldproof` by name.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}


def pytest_collection_modifyitems(items):
    """Start with the long tests that run DVC. One worker then takes them, and none ends late."""
    items.sort(key=lambda item: "preloaded_path" not in item.fixturenames)


@pytest.fixture
def work(tmp_path, monkeypatch, capsys):
    """A project whose stages run in this process, without DVC."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setenv("FOLDPROOF_STORE", str(root / ".foldproof"))
    return Workspace(root, capsys)


@pytest.fixture
def flat(work):
    """Return a project in which every image under the raw folder is a sample."""
    work.dataset["sources"] = [{"images": "**"}]
    work.raw.mkdir(parents=True)
    return work


@pytest.fixture(scope="session")
def preloaded_path():
    """A value for PATH under which `foldproof` starts with its libraries imported."""
    script = str(Path(__file__).with_name("preloaded.py"))
    # pytest's own folders can be too long for the address of a socket.
    with tempfile.TemporaryDirectory() as folder:
        address = f"{folder}/socket"
        call = shlex.join([sys.executable, "-S", script, "call", address])
        write(Path(folder, "foldproof"), f'#!/bin/sh\nexec {call} "$@"\n').chmod(0o755)
        serve = [sys.executable, "-P", script, "serve", address]
        with subprocess.Popen(serve, stdout=subprocess.PIPE) as server:
            assert server.stdout.readline() == b"Listening\n"
            yield f"{folder}{os.pathsep}{os.environ['PATH']}"
            server.terminate()


@pytest.fixture
def preloaded(preloaded_path, monkeypatch):
    """Spare the `foldproof` commands that a test or its DVC starts from importing torch anew."""
    monkeypatch.setenv("PATH", preloaded_path)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("FOLDPROOF_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FOLDPROOF_DATA does not name a folder of real sample data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def monai():
    """MONAI's metrics, which are the independent reference for ours."""
    import torch

    # MONAI 1.6 decorates a network with this on import, and torch 2.16 no longer has it.
    vars(torch.jit).setdefault("interface", lambda cls: cls)
    return import_module("monai.metrics")


@pytest.fixture(scope="session")
def small_backbones(tmp_path_factory):
    """Folders with an untrained transformer and an untrained ResNet, in the hub's format."""
    import torch
    import transformers as hf

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("backbones")
    vit = hf.Dinov2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=32, patch_size=8
    )
    resnet = hf.ResNetConfig(embedding_size=8, hidden_sizes=[8, 16], depths=[1, 1])
    hf.Dinov2Model(vit).save_pretrained(folder / "vit")
    hf.ResNetModel(resnet).save_pretrained(folder / "resnet")
    return folder
