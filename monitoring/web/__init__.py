"""The dashboard, HTML reports and Prometheus metrics."""
