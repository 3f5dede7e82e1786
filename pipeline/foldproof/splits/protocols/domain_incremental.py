"""The `domain-incremental` protocol: one model learns the domains in turn."""

from typing import Literal

from foldproof.splits.model import Fold
from foldproof.splits.protocols.base import Protocol
from foldproof.splits.protocols.fold_names import name_folds
from foldproof.splits.protocols.pool import EVERY_FOLD, SamplePool
from foldproof.utils.errors import InputError
from foldproof.utils.settings import Names, Share
from foldproof.utils.text import format_list


class DomainIncremental(Protocol):
    """Train one model on each domain in turn, and test it on all domains after each step.

    Fold `step2-b` continues from `step1-a`, with b's training part alone.
    """

    protocol: Literal["domain-incremental"] = "domain-incremental"
    """Trains one model on each domain in turn, to measure forgetting. Each step is a fold, such as
    `step2-cartoon`, which continues from the step before with that domain's training part alone."""

    order: Names | None = None
    """The order of the steps. It must name every domain once. By default they go by name."""

    test: Share = 0.2
    """The share of each domain to test on. Every step has this same test part."""

    validation: Share = 0.2
    """The share of each domain to validate on, of what the test part leaves."""

    def _draw_folds(self, pool: SamplePool) -> dict[str, Fold]:
        order = self._checked_order(pool)
        test = pool.draw_part(EVERY_FOLD, "test", self.test, pool.samples)
        # All domains are divided at once, and each step takes its own domain's samples.
        combined = pool.build_fold(EVERY_FOLD, test, self.validation)
        _require_complete_domains(pool, combined)

        folds = {}
        previous_name = None
        for step, (domain, suffix) in enumerate(zip(order, name_folds(order), strict=True), 1):
            in_domain = set(pool.samples.index[pool.samples.domain == domain])
            in_other_steps = {*combined.train, *combined.val} - in_domain
            withheld = combined.withheld | dict.fromkeys(in_other_steps, "for another step")
            name = f"step{step}-{suffix}"
            folds[name] = Fold(
                train=[id_ for id_ in combined.train if id_ in in_domain],
                val=[id_ for id_ in combined.val if id_ in in_domain],
                test=combined.test,
                withheld=dict(sorted(withheld.items())),
                role={"step": step, "domain": domain, "after": previous_name},
            )
            previous_name = name
        return folds

    def _checked_order(self, pool: SamplePool) -> list[str]:
        """Return the domains in the order of the steps. Raise unless each comes exactly once."""
        pool.require_domain_count(self.protocol, 2)
        domains = pool.domains
        order = self.order or domains
        pool.require_known_domains("order", order)
        if sorted(order) != domains:
            raise InputError(
                f"split.order: expected each of {format_list(domains, 12)} once, found "
                f"{format_list(order, 12)}. Correct the list."
            )
        return order


def _require_complete_domains(pool: SamplePool, fold: Fold) -> None:
    """Raise unless every domain has test samples, and training samples of every class."""
    train = pool.samples.loc[fold.train]
    classes = set(pool.samples.class_name)
    tested_domains = set(pool.samples.domain[fold.test])
    for domain in pool.domains:
        missing = sorted(classes - set(train.class_name[train.domain == domain]))
        if missing or domain not in tested_domains:
            # In a dataset without class labels, the only class name is empty.
            which = f"of {missing[0]}" if any(missing) else "in one part"
            raise InputError(
                f"domain-incremental: expected {domain} to have test samples, and training "
                f"samples of every class, found none {which}. Each domain needs several groups; "
                "`class_sets: common` drops the classes that some lack."
            )
