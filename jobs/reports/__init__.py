"""Read-only queries for pages, the API and metrics."""
