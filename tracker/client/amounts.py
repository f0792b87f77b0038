"""Money, as people read it."""

from decimal import Decimal


def dollars(amount: float | Decimal) -> str:
    """In cents, unless that would make something look like nothing."""
    return f"${amount:.6f}".rstrip("0") if 0 < amount < 0.01 else f"${amount:,.2f}"


def cost_of_runs(amount: float | Decimal, runs: int, runs_without_cost: int) -> str:
    """A total says when it is not the whole."""
    if not runs_without_cost:
        return dollars(amount)
    return "not reported" if runs_without_cost == runs else f"at least {dollars(amount)}"
