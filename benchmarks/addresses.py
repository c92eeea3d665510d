"""What the `pages` scenario asks for. `pages.request_pages` fills in the blanks."""

_PAGES = """
    /status/?store=0 /status/?store={small} /status/?store=0&cursor={deep_id} /status/?store=0&q=absent
    /status/?store=0&state=failing /status/?store=0&state=paused /status/?store=0&state=running
    /status/?store=0&sort=next /status/?store=0&sort=title /status/?store=0&sort=title&cursor={deep_title}
    /status/runs/?store=0 /status/runs/?store={small} /status/runs/?store=0&result=failed
    /status/runs/?store=0&job=3 /status/runs/?store=0&q=absent /status/runs/?store=0&until={yesterday}
    /status/runs/?store=0&cursor={deep_start} /monitor/?store=0 /monitor/?store={small}
    /jobs/3/ /jobs/3/change/ /jobs/new/?store=0 /runs/{deep_run}/

    /overview/?store=0 /overview/?store=0&span=week /overview/?store={large} /overview/?store={small}
    /status/remove-records/?store=0 /nodes/ /registries/ /broadcasts/ /broadcasts/{broadcast}/
    /orders/?store=0 /orders/?store={large} /orders/?store={small} /orders/?store=0&q=1000002
    /calendars/ /calendars/1/ /stores/ /stores/{large}/ /members/ /tokens/
    /notifications/?store=0 /notifications/?store={small} /notifications/?store=0&q=absent
    /notifications/?store=0&state=pending /notifications/?store=0&job=3 /notifications/?store=0&before=200
    /notifications/1/
    /audit/?store=0 /audit/?store={small} /audit/?store=0&q=absent /audit/?store={large}&via=sql
    /audit/?store=0&job=3 /audit/?store=0&before=200 /audit/?store=0&until={yesterday}
    /audit/?store=0&until=2999-01-01

    /admin/jobs/job/ /admin/jobs/job/?q=absent /admin/jobs/job/?q=3 /admin/jobs/job/?status__exact=P
    /admin/jobs/job/?store__id__exact={small} /admin/jobs/job/?pk__lt=200 /admin/jobs/job/3/change/
    /admin/jobs/nextrun/ /admin/jobs/nextrun/?q=absent /admin/jobs/nextrun/?state__exact=R
    /admin/jobs/run/ /admin/jobs/run/?q=3 /admin/jobs/run/?q=5000 /admin/jobs/run/?outcome=failed
    /admin/jobs/run/?outcome=running /admin/jobs/run/?store__id__exact={small}&outcome=failed
    /admin/jobs/run/?pk__lt={deep_run} /admin/jobs/run/?store__id__exact=0&started__lte={deep_time}
    /admin/jobs/run/-1/change/ /admin/jobs/runerror/ /admin/jobs/runerror/?q=absent
    /admin/jobs/broadcastrun/ /admin/jobs/scheduledorder/ /admin/jobs/scheduledorder/?q=1000002
    /admin/jobs/notification/ /admin/jobs/notification/?q=absent
    /admin/jobs/auditentry/ /admin/jobs/auditentry/?q=absent /admin/jobs/auditentry/?q=3

    /api/jobs /api/jobs?store_id={small}
    /api/jobs?search=absent /api/jobs?failing=true /api/jobs?status=paused
    /api/jobs?cursor={deep_id} /api/jobs/3 /api/overview /api/upcoming
    /api/runs /api/runs?store_id={small} /api/runs?failed=true /api/runs?job_id=3
    /api/runs?until={deep_time}
    /api/runs?cursor={deep_start} /api/broadcasts /api/orders /api/orders?store_id={small}
    /api/notifications /api/notifications?state=pending /api/audit /api/audit?job_id=3 /api/nodes /metrics
"""
PAGES = _PAGES.split()
EXPORTS = ["/status/?store={large}&format=csv", "/status/runs/?store=0&result=failed&format=csv"]
