from django.urls import include, path

from jobs.console import account, converters, importing, job_actions, job_view, monitor, run_view, status  # noqa: F401
from jobs.console.job_form import views as job_form

app_name = "console"
urlpatterns = [
    path("", account.home, name="home"),
    path("sign-in/", account.sign_in, name="sign_in"),
    path("sign-out/", account.sign_out, name="sign_out"),
    path("password/", account.change_password, name="password"),
    path("preferences/", account.set_preferences, name="preferences"),
    path("scope/", account.choose_scope, name="choose_scope"),
    path("status/", status.status, name="status"),
    path("status/runs/", status.runs, name="runs"),
    path("monitor/", monitor.monitor, name="monitor"),
    path("monitor/status/", monitor.change_status, name="change_status"),
    path("jobs/new/", job_form.new, name="job_new"),
    path("jobs/act/", job_actions.act, name="job_action"),
    path("jobs/<id:job_id>/", job_view.job_page, name="job"),
    path("jobs/<id:job_id>/change/", job_form.change, name="job_change"),
    path("jobs/<id:job_id>/duplicate/", job_form.duplicate, name="job_duplicate"),
    path("runs/<id:run_id>/", run_view.run_page, name="run"),
    path("runs/<id:run_id>/kill/", run_view.kill, name="kill_run"),
    path("runs/<id:run_id>/retry/", run_view.retry, name="retry_run"),
    path("broadcasts/new/", job_form.new_broadcast, name="broadcast_new"),
    path("broadcasts/runs/<id:run_id>/", run_view.run_page, {"of_broadcast": True}, name="broadcast_run"),
    path(
        "broadcasts/runs/<id:run_id>/kill/", run_view.kill, {"of_broadcast": True}, name="kill_broadcast_run"
    ),
    path("import/", importing.import_page, name="import"),
    path("", include("jobs.console.site.urls")),
]
