"""Do the work of the `convert` stage: give every raw format one standard form.

Masks become files of class ids, boxes one table in pixels, and texts and signals one packed file.
"""

from dataclasses import replace
from pathlib import Path

from foldproof.data.manifest.labels import LabelledSamples
from foldproof.data.manifest.scanning import scan_and_convert_samples
from foldproof.data.manifest.settings import DatasetSettings
from foldproof.data.manifest.unpacking import unpack_embedded_files
from foldproof.utils.hashing import hash_file


def convert_dataset(
    dataset: LabelledSamples, settings: DatasetSettings, raw_folder: Path, output_folder: Path
) -> LabelledSamples:
    """Convert the samples and their annotations, writing any files into `output_folder`."""
    # Several samples come from each of these files, such as a table, so no row has their hashes.
    shared_files = {path: hash_file(raw_folder / path) for path in dataset.info.shared_files}
    dataset = replace(dataset, info=replace(dataset.info, shared_files=shared_files))
    # Images are not read here, but by the `manifest` stage.
    if dataset.modality.scans_when_converting:
        dataset = scan_and_convert_samples(dataset, settings, raw_folder, output_folder)
    else:
        dataset = replace(dataset, samples=unpack_embedded_files(dataset.samples, output_folder))
    dataset = dataset.annotation.convert(dataset, settings, raw_folder, output_folder)
    samples = dataset.samples.drop(columns=["annotation_data", "content"], errors="ignore")
    return replace(dataset, samples=samples)
