"""Members: the people who sign in, and their roles. The user model may be a host project's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils.crypto import get_random_string

from jobs.domain.access import SCHEDULER, Actor, Role
from jobs.domain.errors import Invalid, NotFound, Refused
from jobs.domain.states import SITE_MEMBER
from jobs.models import Grant, Member, Store
from jobs.reports.members import has_site_administrator, is_invited, user_has_field
from jobs.store import audit, editing
from jobs.store.keywords import mail_address
from jobs.store.rows import update_rows
from jobs.store.transactions import writing

FIRST_ADMIN = "admin"
_CREATED_HERE = "$invited"  # Ends the unusable password of a user whom we create, until they choose one.
_UNMISTAKABLE = "abcdefghjkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def add_member(username: Any, email: Any, store_id: int, role: Any, actor: Actor) -> Member:
    """Give a user a role, first creating the user, with no password, if there is none of that name."""
    actor.require()
    values = editing.read(
        username=(editing.required_text(254), username), email=(_address, email), role=(_role, role)
    )
    with writing():
        editing.take_turns()
        if not Store.objects.filter(id=store_id).exists():
            raise Invalid({"store": f"There is no store {store_id}."})
        user = _find_user(values["username"]) or _create_user(values["username"], values["email"])
        member, is_new = Member.objects.get_or_create(user=user, defaults={"email": values["email"]})
        if not is_new:
            raise Invalid({"username": f"{member} is a member already. Change their roles instead."})
        audit.record(actor, "add member", member, new={"email": member.email})
        set_role(member.id, store_id, values["role"], actor)
        return member


def set_role(member_id: int, store_id: int, role: Any, actor: Actor, *, version: int | None = None) -> None:
    """Give a member a role in a store, or with 0 on the site. None takes it away."""
    actor.require()
    role = editing.read(role=(_role, role))["role"] if role else None
    with writing(), _keeping_an_administrator():
        member = lock_person(member_id, version)
        grants = Grant.objects.filter(member=member, store_id=store_id)
        store = Store.objects.filter(id=store_id).first()
        if store is None and role:
            raise Invalid({"store": f"There is no store {store_id}."})
        if (old := grants.values_list("role", flat=True).first()) != role:
            grants.delete()
            if role:
                Grant.objects.create(member=member, store_id=store_id, role=role)
            update_rows(Member, [{"id": member.id}])
            name = f"role in {store or store_id}"
            audit.record(actor, "change role", member, old={name: old}, new={name: role})


def set_address(member_id: int, email: Any, actor: Actor, *, version: int | None = None) -> None:
    """Where mail about the member's jobs goes. Blank means their user's own address."""
    actor.require()
    values = editing.read(email=(_address, email))
    with writing():
        member = editing.lock(Member, member_id, "member", version)
        if member.id != actor.member_id:
            require_rank(member, actor)  # A password link goes to this address.
        editing.change(member, actor, "change member", values)


def set_active(member_id: int, active: bool, actor: Actor, *, version: int | None = None) -> None:
    """A deactivated member cannot sign in or use a token. Their jobs go on running."""
    actor.require()
    if not user_has_field("is_active"):
        raise Refused("This project's users cannot be deactivated. Take the member's roles away instead.")
    with writing(), _keeping_an_administrator():
        member = lock_person(member_id, version)
        require_rank(member, actor)
        action = "reactivate member" if active else "deactivate member"
        if editing.change(member.user, actor, action, {"is_active": active}):  # type: ignore[arg-type]
            update_rows(Member, [{"id": member.id}])


def lock_person(member_id: int, version: int | None = None) -> Member:
    member = editing.lock(Member, member_id, "member", version)
    if member.user is None:
        raise Refused(f"{member} has no login.")
    return member


def require_rank(member: Member, actor: Actor) -> None:
    if _outranks_administrators(member.user) and not is_superuser(actor):
        raise Refused(f"{member} has access to Django admin, so only a superuser may do that.")


def is_newcomer(user: Any) -> bool:
    """Whether the user was created here and has never been used. A host project's own may have other uses."""
    return is_invited(user) and user.password.endswith(_CREATED_HERE) and not _outranks_administrators(user)


def _outranks_administrators(user: Any) -> bool:
    return bool(getattr(user, "is_superuser", False) or getattr(user, "is_staff", False))


def is_superuser(actor: Actor) -> bool:
    """Programs and the command line, which act as the site's own member, count as one."""
    member = Member.objects.filter(id=actor.member_id).first()
    by_login = member is not None and getattr(member.user, "is_superuser", False)
    return actor.is_site_admin and (actor.member_id == SITE_MEMBER or by_login)


def enrol_superuser(user: Any, **_: Any) -> None:
    """On sign-in: a superuser needs a member's row to own jobs and tokens."""
    if getattr(user, "is_superuser", False) and not Member.objects.filter(user=user).exists():
        with writing():
            Member.objects.get_or_create(user=user)


def create_first_admin() -> str | None:
    """Create `admin` and return its password, if there is no user at all."""
    with writing():
        editing.take_turns()
        return None if get_user_model()._default_manager.exists() else reset_password(FIRST_ADMIN, SCHEDULER)


def reset_password(username: str, actor: Actor) -> str:
    """Give a user a random password, reactivate them and end any lockout. A missing `admin` is created."""
    actor.require()
    password = get_random_string(20, _UNMISTAKABLE)
    with writing():
        if (user := _find_user(username)) is None:
            if username != FIRST_ADMIN:
                raise NotFound(f"There is no user {username}.")
            user = _create_user(username, None)
            user.is_staff = user.is_superuser = True
        user.is_active = True
        user.set_password(password)
        user.save()
        enrol_superuser(user)
        if apps.is_installed("axes"):
            from axes.utils import reset

            reset(username=user.get_username())
        audit.record(actor, "reset password", user.get_username())
    return password


@contextmanager
def _keeping_an_administrator() -> Iterator[None]:
    editing.take_turns()
    had_one = has_site_administrator()
    yield
    if had_one and not has_site_administrator():
        raise Refused("That would lock out the last site administrator. Make someone else one first.")


def _find_user(username: str) -> Any:
    model: Any = get_user_model()
    for lookup in ("exact", "iexact"):
        if user := model._default_manager.filter(**{f"{model.USERNAME_FIELD}__{lookup}": username}).first():
            return user
    return None


def _create_user(username: str, email: str | None) -> Any:
    model: Any = get_user_model()
    user = model()
    if email:
        setattr(user, model.get_email_field_name(), email)
    try:
        login = model._meta.get_field(model.USERNAME_FIELD).clean(model.normalize_username(username), user)
    except ValidationError as error:
        raise Invalid({"username": " ".join(error.messages)}) from None
    setattr(user, model.USERNAME_FIELD, login)
    user.set_unusable_password()
    user.password += _CREATED_HERE
    try:
        with transaction.atomic():
            user.save()
    except IntegrityError:
        raise Refused(
            f"This project's users need more than a name. Create {username} there, and then add them here."
        ) from None
    return user


def _address(value: Any) -> str | None:
    address = editing.optional_text(254)(value)
    return mail_address(address) if address else None


def _role(value: Any) -> str:
    if value not in tuple(Role):
        raise ValueError(f"give {' or '.join(Role)}, not {value!r:.100}")
    return str(value)
