"""The console's content security policy. Settings import this, so it imports nothing."""

POLICY = {
    "default-src": ["'self'"],
    "img-src": ["'self'", "data:"],  # Bootstrap draws ticks and arrows as data: images.
    "object-src": ["'none'"],
    "base-uri": ["'none'"],
    "form-action": ["'self'"],
    "frame-ancestors": ["'none'"],
}
POLICY_HEADER = "; ".join(f"{name} {' '.join(sources)}" for name, sources in POLICY.items())
