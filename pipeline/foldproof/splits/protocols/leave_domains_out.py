"""`leave-domains-out`: each fold tests on domains that it never trains on."""

import re
from itertools import combinations
from typing import Literal

from pydantic import Field

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.pool import SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Share
from foldproof.utils.text import format_count, format_list

_UNSAFE_IN_FOLDER_NAMES = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^\.')


class LeaveDomainsOut(Protocol):
    """With domains a, b and c, fold `a` tests on all of a and learns from b and c.

    Validation is a share of each source domain, or with `domain` the next source domain by name.
    """

    protocol: Literal["leave-domains-out"] = "leave-domains-out"
    held_out: int = Field(1, ge=1, le=2)
    test_domains: Names | None = None
    validation: Share | Literal["domain"] = 0.2

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        domains = sorted(pool.samples.domain.unique())
        require_several(self.protocol, domains, self.held_out + 1 + (self.validation == "domain"))
        pool.require_domains("test_domains", self.test_domains or [])
        choices = list(combinations(sorted(set(self.test_domains or domains)), self.held_out))
        names = fold_names(["+".join(tested) for tested in choices])
        return {
            name: self._fold(pool, name, list(tested), domains)
            for name, tested in zip(names, choices, strict=True)
        }

    def _fold(self, pool: SamplePool, name: str, tested: list[str], domains: list[str]) -> Fold:
        ids, domain = pool.samples.index, pool.samples.domain
        held_out = {"test": tested}
        if self.validation == "domain":
            sources = [source for source in domains if source not in tested]
            before = [fold.held_out["val"][0] for fold in pool.earlier_folds(name)]
            following = [source for source in sources if source > tested[-1]]
            held_out["val"] = [next(d for d in before[-1:] + following + sources if d in sources)]
        val = ids[domain.isin(held_out["val"])] if "val" in held_out else self.validation
        fold = pool.fold(name, ids[domain.isin(tested)], val)
        fold.held_out = held_out
        return fold


def require_several(protocol: str, domains: list[str], needed: int) -> None:
    if len(domains) < needed:
        raise InputError(
            f"{protocol}: expected at least {needed} domains, found "
            f"{format_count(len(domains), 'domain')} ({format_list(domains)}). Declare domains on the "
            "dataset's source, or use `protocol: k-fold`."
        )


def fold_names(domains: list[str]) -> list[str]:
    names = [_UNSAFE_IN_FOLDER_NAMES.sub("_", domain) for domain in domains]
    if not names or len({name.casefold() for name in names}) < len(names):
        raise InputError(
            f"Expected folds with distinct names, found {format_list(names, 20) or 'none'}. Rename a "
            "domain, or change split.test_domains."
        )
    return names
