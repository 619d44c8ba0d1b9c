"""Makes plugins of Python files, inside a worker."""
