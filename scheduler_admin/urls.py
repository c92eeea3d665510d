from django.contrib import admin
from django.shortcuts import redirect
from django.templatetags.static import static
from django.urls import include, path

from jobs.console import errors

admin.autodiscover()

urlpatterns = [
    path("admin/", admin.site.urls),
    # Browsers ask for it on pages that name no icon, such as Django admin's.
    path("favicon.ico", lambda request: redirect(static("console/logo.svg"))),
    path("", include("jobs.rest.urls")),
    path("", include("jobs.console.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
