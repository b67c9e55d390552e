"""Asking a person in Airflow something that they may also answer elsewhere."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import Context, Param
from airflow.sdk.exceptions import TaskAwaitingInput

from monitoring.orchestration.common import explained, poll_interval


@dataclass(frozen=True)
class Answer:
    option: str
    note: str
    by: str


class Question(HITLOperator):
    """A human-in-the-loop task that also ends once the answer is in Spia's tables.

    It holds no worker while it waits. Its text is written when it runs, and never passes through Jinja.
    """

    template_fields = ()

    def __init__(
        self,
        *,
        describe: Callable[[], tuple[str, str]],
        is_settled: Callable[[], bool],
        record: Callable[[Answer], None],
        **options: Any,
    ) -> None:
        note = Param("", type=["string", "null"], title="Note", description="Why, for the audit trail.")
        # In place of the DAG's parameters, which Airflow has put here and would show in the form.
        options["params"] = {"note": note}
        # Airflow takes no answer during the second that a look at the tables lasts, so look seldom.
        super().__init__(subject="", response_timeout=2 * poll_interval(), **options)
        self.describe = explained(describe)
        self.is_settled = explained(is_settled)
        self.record = explained(record)

    def execute(self, context: Context) -> None:
        if self.is_settled():
            self.log.info("This is settled already.")
            return
        self.subject, self.body = self.describe()
        super().execute(context)

    def execute_complete(self, context: Context, event: dict[str, Any]) -> None:
        if self.is_settled():
            self.log.info("This was settled outside Airflow, and that answer stands.")
        elif event.get("error_type") == "timeout":
            raise TaskAwaitingInput(method_name="execute_complete", timeout=self.response_timeout)
        else:
            response = super().execute_complete(context, event)
            note = response["params_input"].get("note") or ""
            self.record(Answer(response["chosen_options"][0], note, response["responded_by_user"]["name"]))


def quoted(text: str) -> str:
    r"""Markdown that shows `text` as it is, on one line.

    Examples
    --------
    >>> print(quoted("[x](y) *a*"))
    \[x\]\(y\) \*a\*
    """
    return re.sub(r"[\\`*_{}\[\]()<>#!|~&$:@]", r"\\\g<0>", " ".join(text.split()))
