"""HTTP API tokens."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from jobs.console.pages import ConsoleRequest, action, page
from jobs.console.site.shared import StoreForm, posted, show
from jobs.models import Member
from jobs.reports.members import find_members, visible_tokens
from jobs.reports.paging import page_of
from jobs.store import tokens as store


class TokenForm(StoreForm):
    name = forms.CharField(help_text="What will use it, such as Prometheus.")
    member_id = forms.TypedChoiceField(
        label="Acts as", coerce=int, empty_value=None, required=False, help_text="It has this member's roles."
    )


@page()
def tokens(request: ConsoleRequest) -> HttpResponse:
    actor, form, new = request.actor, TokenForm(posted(request)), None
    if actor.is_site_admin:
        others = find_members().prefetch_related(None).exclude(user=None).exclude(id=actor.member_id)
        form.fields["member_id"].choices = [("", actor.name), *((each.id, str(each)) for each in others)]  # type: ignore[attr-defined]
    else:
        del form.fields["member_id"]
    if form.attempt(lambda values: store.create_token(actor=actor, **values)):
        new = form.result  # Shown in this response alone.
        form.is_bound = False
    found = page_of(visible_tokens(actor), "-pk", request.GET.get("cursor"))
    owners = Member.objects.select_related("user").in_bulk({token.member_id for token in found})
    rows = [(token, owners.get(token.member_id, "")) for token in found]
    return show(request, "tokens", "API tokens", form=form, new=new, page=found, rows=rows)


@action()
def revoke(request: ConsoleRequest, token_id: int) -> HttpResponse:
    store.revoke_token(token_id, request.actor)
    messages.success(request, "The token is revoked.")
    return redirect("console:tokens")
