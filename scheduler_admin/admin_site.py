"""The standalone project's Django admin. A host project's own admin site is left as it is."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.apps import AdminConfig
from django.http import HttpRequest


class SuperuserSite(admin.AdminSite):
    site_header = site_title = "Scheduler Admin tables"
    index_title = "Tables"
    enable_nav_sidebar = False  # The lists need the width.

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and getattr(request.user, "is_superuser", False)

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        # django-q2's pages would run any dotted path that is typed into a Schedule.
        models: Any = [model_or_iterable] if isinstance(model_or_iterable, type) else model_or_iterable
        super().register(
            [model for model in models if model._meta.app_label != "django_q"], admin_class, **options
        )


class SuperuserAdminConfig(AdminConfig):
    default_site = "scheduler_admin.admin_site.SuperuserSite"
