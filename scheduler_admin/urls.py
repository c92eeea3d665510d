from django.contrib import admin
from django.urls import include, path

from jobs.console import errors

admin.autodiscover()

urlpatterns = [
    path("admin/", admin.site.urls),
    path("", include("jobs.rest.urls")),
    path("", include("jobs.console.urls")),
]

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error
