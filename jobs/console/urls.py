from django.urls import include, path

from jobs.console import account, converters  # noqa: F401

app_name = "console"
urlpatterns = [
    path("", account.home, name="home"),
    path("sign-in/", account.sign_in, name="sign_in"),
    path("sign-out/", account.sign_out, name="sign_out"),
    path("password/", account.change_password, name="password"),
    path("preferences/", account.set_preferences, name="preferences"),
    path("scope/", account.choose_scope, name="choose_scope"),
    path("status/", account.choose_scope, name="status"),
    path("status/runs/", account.choose_scope, name="runs"),
    path("monitor/", account.choose_scope, name="monitor"),
    path("jobs/new/", account.choose_scope, name="job_new"),
    path("jobs/<id:job_id>/", account.choose_scope, name="job"),
    path("runs/<id:run_id>/", account.choose_scope, name="run"),
    path("", include("jobs.console.site.urls")),
]
