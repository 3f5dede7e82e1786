"""A DVC project: its settings, stages and results, and the commands that work on them.

What a project is made of:

- paths.py: where each of its files lives.
- params.py: params.yaml, as typed settings.
- benchmark.py: one benchmark's settings, manifest, split and baseline, loaded on demand.

The commands:

- setup/: `init` and `add`, which create a project and put datasets in it.
- stages/: the stages of dvc.yaml, from raw files to metrics.
- results/: scoring predictions and storing the result, for `score` and the last stage.
- history/: `compare` and `trace`, which read stored results.
- export/: `export`, with one file for each format.

The safeguards that the commands share:

- gate.py: refuses a split that has not passed a leak check of the current inputs.
- freshness.py: detects that raw files, curated files or settings differ from the manifest.
- outputs.py: replaces a stage's output, and never a file of the user's.
- deleted_splits.py: detects that a frozen split has been deleted.
- privacy.py: keeps the sample ids of a private project out of git.
- legacy_class_order.py: keeps the class ids of a project that release 0.2.0 or earlier stored.
"""
