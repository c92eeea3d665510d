"""Stores, and the members who have roles and tokens in them."""

from django.conf import settings
from django.db import models

from jobs.domain.access import Role
from jobs.domain.states import SITE_MEMBER, SITE_STORE
from jobs.models.base import LOOSE, Table, choices


class Store(Table):
    id = models.BigAutoField(primary_key=True, db_column="storeent_id")
    identifier = models.CharField(max_length=254, null=True)

    class Meta:
        db_table = "storeent"

    def __str__(self) -> str:
        return "Site" if self.id == SITE_STORE else (self.identifier or "").strip() or f"Store {self.id}"


class Member(Table):
    id = models.BigAutoField(primary_key=True, db_column="member_id")
    user = models.OneToOneField(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="scheduler_member"
    )
    email = models.EmailField(null=True, blank=True)

    class Meta:
        db_table = "member"

    def __str__(self) -> str:
        if self.user:
            return self.user.get_username()
        return "Site" if self.id == SITE_MEMBER else self.email or f"Member {self.id}"

    @property
    def address(self) -> str:
        of_user = getattr(self.user, self.user.get_email_field_name(), "") if self.user else ""
        return (self.email or "").strip() or of_user or ""


class Grant(Table):
    """A member's role in a store. A role in store 0, the site, holds everywhere."""

    member = models.ForeignKey(Member, related_name="grants", **LOOSE)
    store = models.ForeignKey(Store, db_column="storeent_id", related_name="grants", **LOOSE)
    role = models.CharField(max_length=20, choices=choices(Role))

    class Meta:
        db_table = "schgrant"
        constraints = [models.UniqueConstraint(fields=["member", "store"], name="schgrant_one_role")]


class Token(Table):
    """An HTTP API credential. Only its hash is kept."""

    member = models.ForeignKey(Member, related_name="tokens", **LOOSE)
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created = models.DateTimeField()
    last_used = models.DateTimeField(null=True, blank=True)
    revoked = models.DateTimeField(null=True, blank=True)

    class Meta:
        db_table = "schtoken"

    def __str__(self) -> str:
        return self.name
