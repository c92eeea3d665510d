"""`/metrics`, read from the database at each scrape, so every console gives the same answer."""

from collections.abc import Iterator, Mapping

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from jobs.reports.clock import database_now
from jobs.reports.vitals import Vitals
from jobs.rest.access import BearerToken, require_site
from jobs.rest.errors import answering_refusals


class _Scrape(Collector):
    def collect(self) -> Iterator[Metric]:
        vitals = Vitals(database_now())
        queues, (pending, pending_for) = vitals.queues(), vitals.pending_notifications()
        loads = vitals.loads()
        yield _gauge("nodes", "Live nodes.", len(vitals.nodes))
        yield _gauge_by("node", "node_heartbeat_age_seconds", "Time since its heartbeat.", vitals.silences())
        yield _gauge("paused", "1 while the whole scheduler is paused.", vitals.site.is_paused(vitals.now))
        yield _gauge_by(
            "pool", "slots", "Slots on all live nodes.", {load.pool: load.slots for load in loads}
        )
        running = {load.pool: load.used for load in loads}
        yield _gauge_by("pool", "runs_running", "Runs that a node has taken.", running)
        queued = {pool: queue.length for pool, queue in queues.items()}
        yield _gauge_by("pool", "runs_queued", "Runs that are due and wait for a slot.", queued)
        waits = {pool: queue.wait for pool, queue in queues.items()}
        yield _gauge_by("pool", "queue_wait_seconds", "How long the oldest queued run has waited.", waits)
        yield CounterMetricFamily("scheduler_runs_started", "Runs started.", vitals.runs_started())
        yield _gauge("runs_failed_last_hour", "Runs of the last hour that failed.", vitals.recent_failures())
        yield _gauge("jobs_failing", "Active jobs whose last run failed.", vitals.jobs_failing())
        yield _gauge("jobs_broken", "Active jobs whose schedule cannot work.", vitals.jobs_broken())
        yield _gauge("notifications_pending", "Notifications that are due and not delivered.", pending)
        yield _gauge("notification_wait_seconds", "How long the oldest of those has waited.", pending_for)


@require_safe
@answering_refusals
def metrics(request: HttpRequest) -> HttpResponse:
    require_site(BearerToken()(request))
    registry = CollectorRegistry()
    registry.register(_Scrape())
    return HttpResponse(generate_latest(registry), content_type="text/plain; version=0.0.4; charset=utf-8")


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"scheduler_{name}", meaning, value)


def _gauge_by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"scheduler_{name}", meaning, labels=[label])
    for key, value in sorted(values.items()):
        family.add_metric([key], value)
    return family
