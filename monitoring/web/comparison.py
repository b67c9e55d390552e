"""`monitoring.compare`: a comparison that can also show itself."""

from collections.abc import Callable
from functools import wraps
from html import escape
from typing import ParamSpec

from monitoring.domain import comparison
from monitoring.workflows import compare as workflow

P = ParamSpec("P")


class Comparison(comparison.Comparison):
    def to_html(self) -> str:
        """A report in one file that fetches nothing."""
        # Imported here, so that those who only want the numbers never load the templates.
        from monitoring.web.reports import comparison_report

        return comparison_report(self)

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="Spia comparison" sandbox="allow-scripts" srcdoc="{escape(self.to_html())}" '
            'style="width: 100%; height: 720px; border: 0; resize: vertical"></iframe>'
        )


def _showing(function: Callable[P, comparison.Comparison]) -> Callable[P, Comparison]:
    @wraps(function)
    def compare(*args: P.args, **kwargs: P.kwargs) -> Comparison:
        return Comparison.model_construct(**vars(function(*args, **kwargs)))

    return compare


compare = _showing(workflow.compare)
