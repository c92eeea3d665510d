"""Who is acting, and what their roles allow."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from jobs.domain.errors import Forbidden
from jobs.domain.states import SITE_MEMBER, SITE_STORE


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    VIEWER = "viewer"


@dataclass(frozen=True)
class Actor:
    """A person or program. A role on the site holds in every store."""

    name: str
    via: str
    member_id: int = SITE_MEMBER
    roles: Mapping[int, Role] = field(default_factory=lambda: {SITE_STORE: Role.ADMINISTRATOR})

    @property
    def is_site_admin(self) -> bool:
        return self.roles.get(SITE_STORE) == Role.ADMINISTRATOR

    @property
    def sees_site(self) -> bool:
        return SITE_STORE in self.roles

    def may_see(self, store_id: int) -> bool:
        return self.sees_site or store_id in self.roles

    def may_manage(self, store_id: int) -> bool:
        return self.is_site_admin or self.roles.get(store_id) == Role.ADMINISTRATOR

    def require(self, store_id: int = SITE_STORE) -> None:
        if not self.may_manage(store_id):
            who = "a site administrator" if store_id == SITE_STORE else "an administrator of this store"
            raise Forbidden(f"Only {who} may do that.")


SCHEDULER = Actor("scheduler", "scheduler")
