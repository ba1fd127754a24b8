"""The arithmetic of drift checks: two samples of one column, or of every pair of columns."""
