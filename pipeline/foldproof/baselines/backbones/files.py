"""Finding a backbone's files, in a folder or on the Hugging Face hub, and hashing them."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy from huggingface_hub import snapshot_download

from foldproof.baselines.backbones.networks import Backbone, PretrainedBackbone, TinyBackbone
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.hashing import hash_file, hash_value

IMAGENET_MEAN = [0.485, 0.456, 0.406]
IMAGENET_STD = [0.229, 0.224, 0.225]

_TINY = "tiny"
_FILE_PATTERNS = ["config.json", "preprocessor_config.json", "model*.safetensors*"]


@dataclass(frozen=True)
class BackboneFiles:
    """Where a backbone's files are, and the `mean` and `std` that normalise its images.

    `sha` covers its weights and configuration, wherever they came from. An untrained backbone has
    no `folder`.
    """

    name: str
    folder: Path | None
    sha: str
    mean: list[float]
    std: list[float]

    @property
    def pretrained(self) -> bool:
        return self.folder is not None

    @property
    def origin(self) -> dict[str, str | None]:
        """The backbone's name, revision on the hub and hash, as results record them."""
        revision = None
        # The hub's cache names each snapshot after its commit.
        if self.folder is not None and self.folder.parent.name == "snapshots":
            revision = self.folder.name
        return {"name": self.name, "revision": revision, "sha": self.sha}

    def load(self) -> Backbone:
        return PretrainedBackbone(self.name, self.folder) if self.folder else TinyBackbone()


# For the models that read no images.
NO_BACKBONE = BackboneFiles(name="none", folder=None, sha="none", mean=[], std=[])


def find_backbone(name: str, root: Path, revision: str | None = None) -> BackboneFiles:
    """Find `name`, which is `tiny`, a folder (absolute, or below `root`), or a model on the hub."""
    if name == _TINY:
        return BackboneFiles(name, folder=None, sha=_TINY, mean=IMAGENET_MEAN, std=IMAGENET_STD)
    folder = root / Path(name).expanduser()
    if not folder.is_dir():
        folder = _fetch_from_hub(name, revision)
    if not _is_complete(folder):
        raise InputError(
            f"Backbone '{name}': expected config.json and model.safetensors in {folder}, found "
            "them incomplete. Save the model there with transformers' `save_pretrained`."
        )
    paths = {path.name: path for pattern in _FILE_PATTERNS for path in folder.glob(pattern)}
    preprocessor_path = paths.get("preprocessor_config.json")
    preprocessor = json.loads(read_text(preprocessor_path)) if preprocessor_path else {}
    return BackboneFiles(
        name,
        folder,
        sha=hash_value({file_name: hash_file(path) for file_name, path in paths.items()}),
        mean=preprocessor.get("image_mean", IMAGENET_MEAN),
        std=preprocessor.get("image_std", IMAGENET_STD),
    )


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))


def _fetch_from_hub(name: str, revision: str | None) -> Path:
    """Return the model's folder in the hub's cache, and download it only if it is not there."""

    def snapshot(local_files_only: bool) -> Path:
        folder = snapshot_download(
            name,
            revision=revision,
            allow_patterns=_FILE_PATTERNS,
            local_files_only=local_files_only,
        )
        return Path(folder)

    # The copy on disk comes first, so that a later upload cannot change a project's features.
    with suppress(Exception):
        cached = snapshot(local_files_only=True)
        if _is_complete(cached):
            return cached
    try:
        return snapshot(local_files_only=False)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise InputError(
            f"Backbone '{name}' is not a folder and could not be downloaded "
            f"({type(error).__name__}). Check the name and the network, or set "
            "baseline.backbone to a folder that holds the model."
        ) from None
