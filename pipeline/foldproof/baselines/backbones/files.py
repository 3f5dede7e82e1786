"""Finding a backbone's files, and knowing them by their hash."""

import json
from dataclasses import dataclass
from pathlib import Path

lazy from huggingface_hub import snapshot_download

from foldproof.baselines.backbones.networks import Backbone, PretrainedBackbone, TinyBackbone
from foldproof.utils.errors import InputError
from foldproof.utils.files import read_text
from foldproof.utils.hashing import hash_file, hash_value

TINY = "tiny"
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}


@dataclass(frozen=True)
class BackboneFiles:
    """A backbone's files. `sha` covers its weights and configuration, wherever they came from."""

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
        # The hub's cache names each snapshot after its commit.
        from_hub = self.folder is not None and self.folder.parent.name == "snapshots"
        revision = self.folder.name if self.folder and from_hub else None
        return {"name": self.name, "revision": revision, "sha": self.sha}

    def load(self) -> Backbone:
        return PretrainedBackbone(self.name, self.folder) if self.folder else TinyBackbone()


NO_BACKBONE = BackboneFiles("none", None, "none", [], [])


def find_backbone(name: str, root: Path, revision: str | None = None) -> BackboneFiles:
    """`name` is `tiny`, a folder (absolute, or below `root`), or a model on the hub."""
    if name == TINY:
        return BackboneFiles(name, None, TINY, *IMAGENET.values())
    folder = root / Path(name).expanduser()
    if not folder.is_dir():
        folder = _download(name, revision)
    if not _is_complete(folder):
        raise InputError(
            f"Backbone '{name}': expected config.json and model.safetensors in {folder}, found "
            "them incomplete. Save the model there with transformers' `save_pretrained`."
        )
    files = {path.name: path for pattern in _FILES for path in folder.glob(pattern)}
    own = files.get("preprocessor_config.json")
    constants = IMAGENET | (json.loads(read_text(own)) if own else {})
    sha = hash_value({file_name: hash_file(path) for file_name, path in files.items()})
    return BackboneFiles(name, folder, sha, constants["image_mean"], constants["image_std"])


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))


def _download(name: str, revision: str | None) -> Path:
    # The copy on disk comes first, so that a later upload cannot change a project's features.
    for on_disk in (True, False):
        try:
            folder = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=_FILES, local_files_only=on_disk
                )
            )
        except Exception as error:  # the hub's client raises its HTTP library's errors too
            if not on_disk:
                raise InputError(
                    f"Backbone '{name}' is not a folder and could not be downloaded "
                    f"({type(error).__name__}). Check the name and the network, or set "
                    "baseline.backbone to a folder that holds the model."
                ) from None
        else:
            if _is_complete(folder):
                break
    return folder
