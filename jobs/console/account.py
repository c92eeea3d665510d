"""Signing in and out, choosing the site or a store, and the viewer's preferences."""

from typing import Any

from django import forms
from django.contrib import auth, messages
from django.contrib.auth.forms import PasswordChangeForm
from django.contrib.auth.views import LoginView, redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from jobs.console import errors, preferences
from jobs.console.pages import ConsoleRequest, action, go_back, page, public_page, scoped_url
from jobs.console.shell import has_own_sign_in
from jobs.domain.errors import NotFound
from jobs.domain.zones import zone_names
from jobs.reports.access import visible_stores
from jobs.reports.paging import page_of

_login = LoginView.as_view(template_name="console/sign_in.html", next_page="console:home")


class PreferencesForm(forms.Form):
    theme = forms.ChoiceField(
        choices=[(theme, theme.capitalize()) for theme in preferences.THEMES], required=False
    )
    zone = forms.ChoiceField(
        label="Show times in",
        choices=lambda: [("", "This browser's time zone"), *((name, name) for name in zone_names().values())],
        required=False,
    )


@public_page
def sign_in(request: HttpRequest) -> HttpResponse:
    if not has_own_sign_in():
        return redirect_to_login(reverse("console:home"))
    response: Any = _login(request)
    return response.render() if hasattr(response, "render") else response


def locked_out(request: HttpRequest, *_: Any) -> HttpResponse:
    text = "There were too many wrong passwords for this user from your address. Try again in 15 minutes."
    return errors.error_page(request, 429, "Too many attempts", text)


@action("sign-in")
def sign_out(request: ConsoleRequest) -> HttpResponse:
    auth.logout(request)
    return redirect("console:sign_in")


@sensitive_post_parameters()
@page("sign-in")
def change_password(request: ConsoleRequest) -> HttpResponse:
    if not has_own_sign_in():
        raise NotFound("Passwords are changed in the site that this console is part of.")
    form = PasswordChangeForm(request.user, request.POST or None)
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed.")
        return redirect("console:home")
    return render(request, "console/password.html", {"form": form})


@page()
def home(request: ConsoleRequest) -> HttpResponse:
    is_chosen = request.COOKIES.get(preferences.SCOPE) == str(request.scope.id)
    if is_chosen or len(visible_stores(request.actor)[:2]) < 2:
        return redirect(scoped_url("status", request.scope.id))
    return redirect("console:choose_scope")


@page()
def choose_scope(request: ConsoleRequest) -> HttpResponse:
    search = request.GET.get("q", "").replace("\0", "").strip()[:254]
    stores = visible_stores(request.actor)
    stores = stores.filter(identifier__icontains=search) if search else stores
    context = {"page": page_of(stores, "pk", request.GET.get("cursor")), "search": search}
    return render(request, "console/choose_scope.html", context)


@page("sign-in")
def set_preferences(request: ConsoleRequest) -> HttpResponse:
    chosen = {"theme": preferences.theme_of(request), "zone": request.COOKIES.get(preferences.ZONE)}
    form = PreferencesForm(request.POST or None, initial=chosen)
    if not form.is_valid():
        return render(request, "console/preferences.html", {"form": form})
    response = go_back(request)
    for name, cookie in (("theme", preferences.THEME), ("zone", preferences.ZONE)):
        if name in request.POST:
            preferences.remember(request, response, cookie, form.cleaned_data[name])
    return response
