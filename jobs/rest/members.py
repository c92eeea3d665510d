"""Members, their roles and their tokens."""

from datetime import datetime
from typing import Any

from ninja import Query, Router
from pydantic import Field, SkipValidation

from jobs.domain.access import Role
from jobs.models import Member
from jobs.reports.members import find_members, visible_tokens
from jobs.rest.access import Request, find
from jobs.rest.shapes import DONE, Given, Id, Page, Paging, RowVersion, Shown, Text, Version, page_of
from jobs.store import invitations, people, tokens

router = Router(tags=["Members"])


class RoleInStore(Shown):
    store_id: int = Field(description="A role in 0, the site, holds in every store.")
    role: str


class Caller(Shown):
    member_id: int
    name: str
    roles: list[RoleInStore]


class MemberState(Shown):
    id: int
    name: str
    email: str
    active: bool = Field(description="Whether they can sign in.")
    superuser: bool = Field(description="A site administrator, whatever their roles.")
    roles: list[RoleInStore]
    version: RowVersion


class NewRole(Given):
    role: Role


class NewMember(NewRole):
    username: Text
    email: SkipValidation[str | None] = None
    store_id: Id


class MemberChange(Given):
    email: SkipValidation[str | None]
    version: Version = None


class Invitation(Shown):
    member_id: int
    link: str | None = Field(description="Where they choose a password, if that could not be mailed.")
    mailed_to: str | None


class TokenState(Shown):
    id: int
    member_id: int
    name: str
    created: datetime
    last_used: datetime | None
    revoked: datetime | None


class NewToken(Given):
    name: Text
    member_id: Id | None = Field(None, description="A site administrator may name another member.")


class IssuedToken(Shown):
    id: int
    text: str = Field(description="It is not shown again.")


@router.get("/me", response=Caller)
def get_caller(request: Request) -> Any:
    roles = [{"store_id": store_id, "role": role} for store_id, role in sorted(request.auth.roles.items())]
    return vars(request.auth) | {"roles": roles}


@router.get("/members", response=Page[MemberState])
def list_members(request: Request, paging: Query[Paging], search: str = "") -> Any:
    request.auth.require()
    return page_of(find_members(search), paging, show=lambda rows: list(map(_shown, rows)))


@router.post("/members", response={201: Invitation})
def invite_member(request: Request, given: NewMember) -> Any:
    return invitations.invite(
        given.username, given.email, given.store_id, given.role.value, request.auth
    )._asdict()


@router.get("/members/{member_id}", response=MemberState)
def get_member(request: Request, member_id: Id) -> Any:
    request.auth.require()
    return _shown(find(find_members(), member_id, "member"))


@router.patch("/members/{member_id}", response=MemberState)
def change_member(request: Request, member_id: Id, given: MemberChange) -> Any:
    people.set_address(member_id, given.email, request.auth, version=given.version)
    return get_member(request, member_id)


@router.put("/members/{member_id}/roles/{store_id}", response=DONE)
def set_role(request: Request, member_id: Id, store_id: Id, given: NewRole) -> None:
    people.set_role(member_id, store_id, given.role.value, request.auth)


@router.delete("/members/{member_id}/roles/{store_id}", response=DONE)
def remove_role(request: Request, member_id: Id, store_id: Id) -> None:
    people.set_role(member_id, store_id, None, request.auth)


@router.post("/members/{member_id}/deactivate", response=DONE)
def deactivate_member(request: Request, member_id: Id) -> None:
    """They can no longer sign in or use a token. Their jobs go on running."""
    people.set_active(member_id, False, request.auth)


@router.post("/members/{member_id}/reactivate", response=DONE)
def reactivate_member(request: Request, member_id: Id) -> None:
    people.set_active(member_id, True, request.auth)


@router.post("/members/{member_id}/password-link", response=Invitation)
def make_password_link(request: Request, member_id: Id) -> Any:
    return invitations.renew_link(member_id, request.auth)._asdict()


@router.get("/tokens", response=Page[TokenState])
def list_tokens(request: Request, paging: Query[Paging]) -> Any:
    """Your own; for a site administrator, everyone's."""
    return page_of(visible_tokens(request.auth), paging)


@router.post("/tokens", response={201: IssuedToken})
def create_token(request: Request, given: NewToken) -> Any:
    return tokens.create_token(given.name, request.auth, member_id=given.member_id)._asdict()


@router.delete("/tokens/{token_id}", response=DONE)
def revoke_token(request: Request, token_id: Id) -> None:
    tokens.revoke_token(token_id, request.auth)


def _shown(member: Member) -> dict[str, Any]:
    return vars(member) | {
        "name": str(member),
        "email": member.address,
        "active": getattr(member.user, "is_active", False),
        "superuser": getattr(member.user, "is_superuser", False),
        "roles": list(member.grants.all()),
    }
