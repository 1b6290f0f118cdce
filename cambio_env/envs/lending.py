"""Lending an env to `evaluate`, which seats it at a table of its own for a while: see `evaluation/own_env/`.

It works through attributes, since those are all that SB3 and Gymnasium can both reach in each of their processes.
"""

from typing import Any

from cambio_env.engine.setup import Setup


class Lendable:
    """Subclasses write `cambio_offer` and `_play_at`."""

    _loan: tuple[dict[str, Any], Any] | None = None  # its own attributes as they were, and the table that it is at

    @property
    def cambio_offer(self) -> tuple[Setup, int, bool]:
        """Its options for an agent in seat 0, how many games it plays at once, and whether all seats act together."""
        raise NotImplementedError

    def _play_at(self, table: Any) -> None:
        """Take this table in place of its own, from the next reset. It may rebind attributes, but change none."""
        raise NotImplementedError

    @property
    def cambio_loan(self) -> Any:
        """The report of the evaluation that has it. Setting a plan lends it, and setting None takes it back."""
        return self._loan and self._loan[1].report

    @cambio_loan.setter
    def cambio_loan(self, plan: Any) -> None:
        if self._loan is not None:
            own, _ = self._loan
            vars(self).clear()
            vars(self).update(own)
        if plan is not None:
            table = plan.table(*self.cambio_offer)
            self._loan = dict(vars(self)), table
            self._play_at(table)
