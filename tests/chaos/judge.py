"""What must hold however the night went. Each rule yields its violations."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

from django.db.models import Q

from jobs.models import BroadcastRun, Job, NextRun, Notification, Run, RunError
from tests.chaos.commands import LOG

_RUN_LINK = re.compile(r"\S*/runs/\d+/")


class Judge:
    def __init__(self, load, freezes, messages):
        self._load, self._freezes, self._messages = load, freezes, messages
        self.events = defaultdict(list)
        for event in map(json.loads, LOG.read_text().splitlines()):
            self.events[event["event"]].append(event)
        fields = ("id", "job_id", "state", "reason", "attempt", "due", "manual", "retry_of")
        self.runs = {run.id: run for run in Run.objects.order_by("id").values_list(*fields, named=True)}
        self._runs_of = defaultdict(list)
        for run in self.runs.values():
            self._runs_of[run.job_id].append(run)

    def violations(self):
        rules = (
            self.no_attempt_starts_twice_or_early,
            self.no_job_overlaps_itself_outside_a_freeze,
            self.history_agrees_with_the_log,
            self.every_one_off_has_one_outcome,
            self.no_due_time_is_missed,
            self.every_failure_is_reported,
            self.nothing_stays_running,
        )
        return [f"{rule.__name__.replace('_', ' ')}: {found}" for rule in rules for found in rule()]

    def no_attempt_starts_twice_or_early(self):
        starts = self.events["start"]
        scheduled = [
            each for each in starts if each["run"] in self.runs and not self.runs[each["run"]].manual
        ]
        keys = [("run", each["run"]) for each in starts]
        keys += [("job, due, attempt", each["job"], each["due"], each["attempt"]) for each in scheduled]
        keys += [("broadcast, node", each["job"], each["node"]) for each in self.events["broadcast"]]
        yield from (key for key, count in Counter(keys).items() if count > 1)
        yield from (each for each in scheduled if each["at"] < each["due"])

    def no_job_overlaps_itself_outside_a_freeze(self):
        for each in self.events["overlap"]:
            if not any(
                began <= each["at"] <= until and each["holder"] in {0, *pids}
                for pids, began, until in self._freezes
            ):
                yield each

    def history_agrees_with_the_log(self):
        started, returned, raised = (
            {e["run"] for e in self.events[name]} for name in ("start", "return", "raise")
        )
        yield from (f"run {run_id} has no row" for run_id in started - self.runs.keys())
        for run in self.runs.values():
            if (run.state == "C" and run.id not in returned) or (
                run.reason == "error" and run.id not in raised
            ):
                yield run
            if run.retry_of and self.runs[run.retry_of].state != "CF":
                yield f"run {run.id} is the retry of one that did not fail"
        ran = {each["run"] for each in self.events["broadcast"]}
        yield from (run for run in BroadcastRun.objects.filter(state="C") if run.id not in ran)

    def every_one_off_has_one_outcome(self):
        one_offs = Job.objects.filter(Q(interval=None) | Q(interval=0), command="Chaos")
        jobs = {
            job.id: job for job in one_offs.values_list("id", "status", "retries", "check_name", named=True)
        }
        yield from (f"job {job_id} vanished" for job_id in set(self._load.one_offs) - jobs.keys())
        for job in jobs.values():
            runs = self._runs_of[job.id]
            states = [run.state for run in runs]
            if job.check_name == "Unwilling":  # A check that crashes is a failed run.
                is_right = "C" not in states
            else:
                is_right = states in (["CF"] * (job.retries + 1), ["CF"] * (len(runs) - 1) + ["C"])
            if not (
                is_right and job.status == "C" and all(run.attempt == n for n, run in enumerate(runs, 1))
            ):
                yield job, runs

    def no_due_time_is_missed(self):
        for job in Job.objects.filter(id__in=self._load.steady):
            dues = [run.due for run in self._runs_of[job.id] if run.attempt == 1]
            if dues[:1] != [job.start]:
                yield f"job {job.id} missed its first time"
            for earlier, later in pairwise(dues):
                if (later - earlier).total_seconds() != job.interval:
                    yield f"job {job.id} went from {earlier} to {later}"

    def every_failure_is_reported(self):
        failed = [run for run in self.runs.values() if run.state == "CF"]
        explained = set(RunError.objects.values_list("run_id", flat=True))
        yield from (f"run {run.id} has no error" for run in failed if run.id not in explained)
        unreported = Counter(run.job_id for run in failed)
        unreported.update(BroadcastRun.objects.filter(state="CF").values_list("job_id", flat=True))
        arrived = {
            link for each in self._messages for link in _RUN_LINK.findall(each.get_body().get_content())
        }
        for mail in Notification.objects.filter(kind__in=("failure", "gathered")):
            if _RUN_LINK.findall(mail.body)[-1] in arrived:
                unreported[mail.job_id] -= mail.count
        yield from (
            f"job {job} has {count} more failures than mail" for job, count in unreported.items() if count
        )

    def nothing_stays_running(self):
        yield from (run for run in self.runs.values() if run.state not in ("C", "CF"))
        yield from BroadcastRun.objects.filter(state="R")
        yield from NextRun.objects.all()
