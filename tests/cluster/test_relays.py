"""Quick runs follow each other in one worker. None is lost, doubled, held up or given another's output."""

import random
from collections import Counter

from jobs import api
from jobs.models import NextRun, Run
from tests.support.waiting import wait_for


def test_quick_runs_mixed_with_printing_slow_and_blocked_ones(cluster, tmp_path):
    gate, chance = tmp_path / "gate", random.Random(1)
    kinds = (
        [{}] * 30 + [{"say": "?"}] * 3 + [{"seconds": 0.002}, {"seconds": 0.0012, "say": "?"}, {"fail": 1}]
    )
    params = [{"log": cluster.log, **chance.choice(kinds)} for _ in range(1500)]
    for place, each in enumerate(params):
        each["say"] = f"job at {place}" if each.get("say") else ""
    for place in (0, 1, 503, 1007):
        params[place] = {"log": cluster.log, "gate": str(gate), "say": ""}
    ids = api.schedule_many({"command": "Work", "params": each} for each in params)
    cluster.start_node("--pool", "default=40")

    wait_for(lambda: NextRun.objects.count() == 4, what="all but the four blocked jobs")
    gate.touch()
    wait_for(lambda: not NextRun.objects.exists())

    assert Counter(event["job"] for event in cluster.events("start")) == dict.fromkeys(ids, 1)
    runs = {run.job_id: run for run in Run.objects.prefetch_related("chunks")}
    for job, each in zip(ids, params, strict=True):
        assert "".join(chunk.text for chunk in runs[job].chunks.all()).strip() == each["say"]
        assert runs[job].reason == ("error" if each.get("fail") else None)
