"""Random faults on a busy cluster, judged from what the jobs themselves wrote: `python -m tests.chaos`."""
