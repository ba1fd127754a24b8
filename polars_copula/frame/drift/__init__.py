"""The Polars side of drift checks: what is compared, in which segments, and the report."""
