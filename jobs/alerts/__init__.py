"""Delivering notifications, on django-q2."""
