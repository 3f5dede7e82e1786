"""`domain-incremental`: one model meets the domains in turn, and is tested on all after each."""

from typing import Literal

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.leave_domains_out import fold_names, require_several
from foldproof.splits.protocols.pool import EVERY_FOLD, SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Share
from foldproof.utils.text import format_list


class DomainIncremental(Protocol):
    """Fold `step2-b` goes on from `step1-a`, with b's training part alone.

    Every step has the same test part: a share of each domain. Without `order`, names decide it.
    """

    protocol: Literal["domain-incremental"] = "domain-incremental"
    order: Names | None = None
    test: Share = 0.2
    validation: Share = 0.2

    def _folds(self, pool: SamplePool) -> dict[str, Fold]:
        require_several(self.protocol, domains := sorted(pool.samples.domain.unique()), 2)
        pool.require_domains("order", order := self.order or domains)
        if sorted(order) != domains:
            raise InputError(
                f"split.order: expected each of {format_list(domains, 12)} once, found "
                f"{format_list(order, 12)}. Correct the list."
            )
        test = pool.draw(EVERY_FOLD, "test", self.test, pool.samples)
        whole, folds = pool.fold(EVERY_FOLD, test, self.validation), dict[str, Fold]()
        self._require_everything_everywhere(pool, whole, domains)
        for step, (domain, name) in enumerate(zip(order, fold_names(order), strict=True), 1):
            own = set(pool.samples.index[pool.samples.domain == domain])
            train, val = ([id_ for id_ in ids if id_ in own] for ids in (whole.train, whole.val))
            others = {*whole.train, *whole.val} - own
            withheld = whole.withheld | dict.fromkeys(others, "for another step")
            role = {"step": step, "domain": domain, "after": next(reversed(folds), None)}
            folds[f"step{step}-{name}"] = Fold(
                train, val, whole.test, dict(sorted(withheld.items())), role=role
            )
        return folds

    def _require_everything_everywhere(
        self, pool: SamplePool, whole: Fold, domains: list[str]
    ) -> None:
        train, classes = pool.samples.loc[whole.train], set(pool.samples.class_name)
        tested = set(pool.samples.domain[whole.test])
        for domain in domains:
            lacking = sorted(classes - set(train.class_name[train.domain == domain]))
            if lacking or domain not in tested:
                what = f"of {lacking[0]}" if any(lacking) else "in one part"
                raise InputError(
                    f"domain-incremental: expected {domain} to have test samples, and training "
                    f"samples of every class, found none {what}. Each domain needs several groups; "
                    "`class_sets: common` drops the classes that some lack."
                )
