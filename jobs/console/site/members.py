"""Members and their roles, and the page at which an invited one chooses a password."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse_lazy

from jobs.conf import has_mail_server
from jobs.console.pages import ConsoleRequest, action, page, public_page
from jobs.console.site.shared import StoreForm, name_stores, posted, posted_id, show, valid_filters
from jobs.console.site.stores import SearchForm
from jobs.domain.access import Role
from jobs.domain.errors import NotFound
from jobs.domain.states import SITE_MEMBER, SITE_STORE
from jobs.models import Member, Store
from jobs.reports.members import find_members, is_invited
from jobs.reports.paging import page_of
from jobs.store import invitations, people


def _places() -> list[tuple[int, str]]:
    stores = Store.objects.exclude(id=SITE_STORE).order_by("identifier")
    return [*((store.id, str(store)) for store in stores), (SITE_STORE, "The site and every store")]


class RoleForm(StoreForm):
    role = forms.ChoiceField(choices=[(role.value, role.capitalize()) for role in reversed(Role)])
    store_id = forms.TypedChoiceField(label="In", choices=_places, coerce=int)


class InvitationForm(RoleForm):
    field_order = ["username", "email"]
    username = forms.CharField(label="User name", help_text="A user who exists already keeps their password.")
    email = forms.CharField(label="Mail address", required=False, widget=forms.EmailInput)


@page("site admin", ("GET", "HEAD"))
def members(request: ConsoleRequest) -> HttpResponse:
    search = valid_filters(SearchForm(request.GET))["q"]
    found = page_of(find_members(search).exclude(id=SITE_MEMBER), "pk", request.GET.get("cursor"))
    name_stores(grant for each in found for grant in each.grants.all())
    rows = [(each, _state(each)) for each in found]
    return show(request, "members", "Members", page=found, rows=rows, search=search)


@page("site admin")
def member_new(request: ConsoleRequest) -> HttpResponse:
    form = InvitationForm(posted(request), initial={"store_id": request.GET.get("in")})
    if form.attempt(lambda values: invitations.invite(**values, actor=request.actor)):
        return _invited(request, form.result)
    return show(request, "member_new", "Invite a member", form=form, has_mail_server=has_mail_server())


@page("site admin", ("GET", "HEAD"))
def member(request: ConsoleRequest, member_id: int) -> HttpResponse:
    if (row := find_members().filter(id=member_id).first()) is None:
        raise NotFound(f"There is no member {member_id}.")
    name_stores(row.grants.all())
    return show(request, "member", row, member=row, state=_state(row), role_form=RoleForm())


@action("site admin")
def set_role(request: ConsoleRequest, member_id: int) -> HttpResponse:
    role, store_id = request.POST.get("role"), posted_id(request, "store_id")
    people.set_role(member_id, store_id, role, request.actor, version=posted_id(request, "version"))
    return _done(request, member_id, "The role is saved." if role else "The role is taken away.")


@action("site admin")
def set_address(request: ConsoleRequest, member_id: int) -> HttpResponse:
    people.set_address(
        member_id, request.POST.get("email"), request.actor, version=posted_id(request, "version")
    )
    return _done(request, member_id, "The address is saved.")


@action("site admin")
def set_active(request: ConsoleRequest, member_id: int, active: bool) -> HttpResponse:
    people.set_active(member_id, active, request.actor, version=posted_id(request, "version"))
    outcome = "may sign in again" if active else "can no longer sign in or use a token. Their jobs go on"
    return _done(request, member_id, f"The member {outcome}.")


@action("site admin")
def renew_link(request: ConsoleRequest, member_id: int) -> HttpResponse:
    return _invited(request, invitations.renew_link(member_id, request.actor))


class _ChoosePassword(PasswordResetConfirmView):
    template_name = "console/site/welcome.html"
    title = "Choose your password"
    success_url = reverse_lazy("console:home")

    def form_valid(self, form: Any) -> HttpResponse:
        response = super().form_valid(form)
        invitations.record_password_chosen(form.user)
        messages.success(self.request, f"Your password is set. Sign in as {form.user.get_username()}.")
        return response


@public_page
def welcome(request: HttpRequest, **key: str) -> HttpResponse:
    response: Any = _ChoosePassword.as_view()(request, **key)
    return response.render() if hasattr(response, "render") else response


def _state(row: Member) -> str:
    if row.user is None:
        return "no login"
    return "inactive" if not row.user.is_active else "invited" if is_invited(row.user) else "active"


def _invited(request: ConsoleRequest, invitation: invitations.Invitation) -> HttpResponse:
    if invitation.link:  # In this response alone: a message would be kept in a cookie or a session.
        context = {"invitation": invitation, "lifetime": invitations.link_lifetime()}
        return show(request, "member_link", "Pass this link on", has_mail_server=has_mail_server(), **context)
    if invitation.mailed_to:
        return _done(
            request, invitation.member_id, f"A link to choose a password is mailed to {invitation.mailed_to}."
        )
    return _done(request, invitation.member_id, "The user is now a member, and signs in as before.")


def _done(request: ConsoleRequest, member_id: int, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("console:member", member_id)
