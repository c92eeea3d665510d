class TrialFailed(Exception):
    """A trial gave no figure that can be trusted."""
