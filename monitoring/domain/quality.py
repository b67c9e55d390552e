"""What Spia reports of the service, the model's outputs and its quality."""

from monitoring.domain.record import Record


class ServiceResult(Record):
    """Throughput, latency, errors and uptime."""


class OutputsResult(Record):
    """The score distribution and the rate of each predicted class."""


class Quality(Record):
    """How good the predictions of a period were."""

    labelled: int
