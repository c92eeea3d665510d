from django.contrib.auth.views import LoginView
from django.urls import include, path  # noqa: F401

urlpatterns = [path("accounts/login/", LoginView.as_view())]
