"""The standalone Django project: settings, URLs and entry points."""
