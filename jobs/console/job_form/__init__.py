"""The form behind New, Change, Duplicate and New Broadcast."""
