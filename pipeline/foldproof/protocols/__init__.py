"""Protocols turn a manifest into folds. Add a new one to `AnyProtocol`."""

from typing import Annotated

from pydantic import Field

from foldproof.protocols.class_folds import ClassFolds
from foldproof.protocols.domain_incremental import DomainIncremental
from foldproof.protocols.few_shot_domains import FewShotDomains
from foldproof.protocols.holdout import Holdout
from foldproof.protocols.identities import Identities
from foldproof.protocols.k_fold import KFold
from foldproof.protocols.leave_domains_out import LeaveDomainsOut
from foldproof.protocols.lists import Lists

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
