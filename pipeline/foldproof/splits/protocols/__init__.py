"""Protocols turn a manifest into folds. Add a new one to `AnyProtocol`."""

from typing import Annotated

from pydantic import Field

from foldproof.splits.protocols.class_folds import ClassFolds
from foldproof.splits.protocols.domain_incremental import DomainIncremental
from foldproof.splits.protocols.few_shot_domains import FewShotDomains
from foldproof.splits.protocols.holdout import Holdout
from foldproof.splits.protocols.identities import Identities
from foldproof.splits.protocols.k_fold import KFold
from foldproof.splits.protocols.leave_domains_out import LeaveDomainsOut
from foldproof.splits.protocols.lists import Lists

AnyProtocol = Annotated[
    LeaveDomainsOut
    | Holdout
    | KFold
    | Lists
    | ClassFolds
    | Identities
    | FewShotDomains
    | DomainIncremental,
    Field(discriminator="protocol"),
]
