"""The public functions, one module per question."""
