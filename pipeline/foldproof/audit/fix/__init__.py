"""Correct a split that leaks, and write it in the form in which it came."""

from foldproof.audit.fix.plan import FixPlan, Strategy, plan_fix
from foldproof.audit.fix.result import FixResult
from foldproof.audit.fix.write import write_fix

__all__ = ["FixPlan", "FixResult", "Strategy", "plan_fix", "write_fix"]
