"""The `leave-domains-out` protocol: each fold tests on domains that it never trains on."""

from itertools import combinations
from typing import Literal

from pydantic import Field

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import name_folds
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.settings import Names, Share


class LeaveDomainsOut(Protocol):
    """Test on each domain in turn, and learn from the others, which are the source domains.

    With domains a, b and c, fold `a` tests on all of a and learns from b and c.
    """

    protocol: Literal["leave-domains-out"] = "leave-domains-out"
    """Tests on each whole domain in turn, and learns from the others, the source domains. A fold is
    named after the domain that it tests on."""

    held_out: int = Field(1, ge=1, le=2)
    """How many domains each fold tests on. With 2, every pair gets a fold, such as `a+b`."""

    test_domains: Names | None = None
    """The domains to test on. The default is all of them."""

    validation: Share | Literal["domain"] = 0.2
    """The share of each source domain to validate on, in whole groups and stratified by class. With
    `domain`, it is one whole source domain: the next by name after the test domain."""

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        min_sources = 2 if self.validation == "domain" else 1
        pool.require_domain_count(self.protocol, self.held_out + min_sources)
        pool.require_known_domains("test_domains", self.test_domains or [])
        targets = sorted(set(self.test_domains or pool.domains))
        target_sets = list(combinations(targets, self.held_out))
        names = name_folds(["+".join(tested) for tested in target_sets])
        return {
            name: self._draw_fold(pool, name, list(tested))
            for name, tested in zip(names, target_sets, strict=True)
        }

    def _draw_fold(self, pool: SamplePool, name: str, tested: list[str]) -> Fold:
        samples = pool.samples
        test = samples.index[samples.domain.isin(tested)]
        if self.validation == "domain":
            val_domain = _validation_domain(pool, name, tested)
            fold = pool.build_fold(name, test, samples.index[samples.domain == val_domain])
            fold.held_out = {"test": tested, "val": [val_domain]}
        else:
            fold = pool.build_fold(name, test, self.validation)
            fold.held_out = {"test": tested}
        return fold


def _validation_domain(pool: SamplePool, fold_name: str, tested: list[str]) -> str:
    """Return the previous version's choice, or else the next source by name, wrapping around."""
    sources = [domain for domain in pool.domains if domain not in tested]
    earlier_choices = [fold.held_out["val"][0] for fold in pool.earlier_folds(fold_name)]
    if earlier_choices and earlier_choices[-1] in sources:
        return earlier_choices[-1]
    return next((domain for domain in sources if domain > tested[-1]), sources[0])
