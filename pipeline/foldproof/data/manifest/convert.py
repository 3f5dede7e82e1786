"""Do the work of the `convert` stage: bring samples and annotations into foldproof's form."""

from dataclasses import replace
from pathlib import Path

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.scanning import scan_and_convert_samples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.utils.hashing import hash_file


def convert_dataset(
    labels: LabelledSamples, settings: DatasetSettings, raw: Path, folder: Path
) -> LabelledSamples:
    """Convert the samples and their annotations, writing any files into `folder`."""
    shared_files = {path: hash_file(raw / path) for path in labels.info.shared_files}
    labels = replace(labels, info=replace(labels.info, shared_files=shared_files))
    if labels.modality.scans_when_converting:
        labels = scan_and_convert_samples(labels, settings, raw, folder)
    labels = labels.annotation.convert(labels, settings, raw, folder)
    samples = labels.samples.drop(columns=["annotation_data", "content"], errors="ignore")
    return replace(labels, samples=samples)
