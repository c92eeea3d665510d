import pytest

from jobs.models import NextRun, Run
from jobs.store.transactions import writing


@pytest.fixture
def admin(world):
    return world.client("site_admin")


@pytest.fixture
def take(world):
    """Marks a job's next run as a node does when it takes it, and returns the run if it starts."""

    def take(job_id, *, starts=True, node=None, store_id=0):
        taken = {"node": node or world.node, "started": world.now, "queue": "alpha:alpha-1:default"}
        with writing():
            run = None
            if starts:
                run = Run.objects.create(
                    job_id=job_id, store_id=store_id, start=world.now, state="R", **taken
                )
            NextRun.objects.filter(job_id=job_id).update(run=run, route=None, **taken)
        return run

    return take
