"""Compare settings of the linear probe on validation alone.

Run it in a project whose `cache` stage is done: python probe_defaults.py BENCHMARK
It reads the fold caches, which hold no test sample.
"""

import sys
from itertools import product

import numpy as np

from foldproof.baselines.cache.folds import read_fold_cache
from foldproof.baselines.models.linear_probe import LinearProbe
from foldproof.baselines.settings import LinearProbeSettings
from foldproof.baselines.training import train
from foldproof.project.benchmark import Benchmark
from foldproof.project.paths import Project


def main(name: str) -> None:
    benchmark = Benchmark(Project.find(), name)
    assert benchmark.baseline is not None
    folder = benchmark.project.caches(name)
    split, inputs = benchmark.split, benchmark.baseline.inputs(benchmark.project.store)
    caches = [read_fold_cache(folder / n, inputs, split.train_fingerprint(n)) for n in split.folds]
    print("normalization  learning rate  weight decay  validation accuracy  validation loss")
    for scaling, rate, decay in product(("fixed", "fitted"), (1e-4, 3e-4, 1e-3, 3e-3), (0, 1)):
        settings = LinearProbeSettings(
            normalization=scaling, learning_rate=rate, weight_decay=decay
        )
        probe = LinearProbe(settings, benchmark.baseline.backbone)
        best = [train(probe, cache, seed=0).selected for cache in caches]
        accuracy, loss = np.mean([(each.val_score, each.val_loss) for each in best], axis=0)
        print(f"{scaling:13}  {rate:13}  {decay:12}  {accuracy:19.4f}  {loss:15.4f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
