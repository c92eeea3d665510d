"""The small tables: stores and what they may run, members, pools, calendars and nodes."""

from typing import Any

from django.contrib import admin

from jobs.admin.base import RowForm, TableAdmin
from jobs.domain.access import Actor
from jobs.models import Calendar, CheckArrangement, Grant, Member, Node, Pool, Store, StoreCheck, StoreCommand
from jobs.store import calendars, cluster, store_commands, stores


@admin.register(Store)
class StoreAdmin(TableAdmin):
    list_display = ("id", "identifier")
    list_display_links = list_display
    search_fields = ("identifier",)

    def add_row(self, form: RowForm, actor: Actor) -> None:
        form.instance.pk = stores.create_store(form.instance.identifier, actor)

    def change_row(self, form: RowForm, actor: Actor, version: int) -> None:
        stores.rename_store(form.instance.pk, form.instance.identifier, actor, version=version)

    def delete_row(self, row: Store, actor: Actor) -> None:
        stores.delete_store(row.id, actor)


@admin.register(StoreCommand)
class StoreCommandAdmin(TableAdmin):
    list_display = ("id", "command", "store_id")
    list_filter = ("store",)
    search_fields = ("command",)

    def delete_row(self, row: StoreCommand, actor: Actor) -> None:
        store_commands.remove_command(row.id, actor)


@admin.register(StoreCheck)
class StoreCheckAdmin(TableAdmin):
    list_display = ("id", "name", "label", "store_id")
    list_filter = ("store",)
    search_fields = ("name", "label")

    def delete_row(self, row: StoreCheck, actor: Actor) -> None:
        store_commands.remove_check(row.id, actor)


@admin.register(CheckArrangement)
class CheckArrangementAdmin(TableAdmin):
    list_display = ("id", "store_command_id", "store_check_id")


@admin.register(Member)
class MemberAdmin(TableAdmin):
    list_display = ("id", "__str__", "email")
    list_select_related = ("user",)
    search_fields = ("email",)
    raw_id_fields = ("user",)


@admin.register(Grant)
class GrantAdmin(TableAdmin):
    list_display = ("id", "member_id", "store_id", "role")
    list_filter = ("role", "store")
    raw_id_fields = ("member",)


@admin.register(Calendar)
class CalendarAdmin(TableAdmin):
    list_display = ("name", "country")
    search_fields = ("name",)

    def add_row(self, form: RowForm, actor: Actor) -> None:
        form.instance.pk = calendars.create_calendar(_calendar_values(form), actor)

    def change_row(self, form: RowForm, actor: Actor, version: int) -> None:
        calendars.change_calendar(form.instance.pk, _calendar_values(form), actor, version=version)

    def delete_row(self, row: Calendar, actor: Actor) -> None:
        calendars.delete_calendar(row.id, actor)


def _calendar_values(form: RowForm) -> dict[str, Any]:
    return {name: form.cleaned_data[name] for name in calendars.FIELDS}


@admin.register(Pool)
class PoolAdmin(TableAdmin):
    list_display = ("name", "slots", "paused", "paused_until")
    fields = (*list_display, "seen_version")
    fixed_fields = ("name",)

    def add_row(self, form: RowForm, actor: Actor) -> None:
        form.instance.name, _ = cluster.read_pool(form.instance.name, form.instance.slots)
        super().add_row(form, actor)

    def change_row(self, form: RowForm, actor: Actor, version: int) -> None:
        cluster.read_pool(form.instance.name, form.instance.slots)
        super().change_row(form, actor, version)

    def delete_row(self, row: Pool, actor: Actor) -> None:
        cluster.delete_pool(row.name, actor)


@admin.register(Node)
class NodeAdmin(TableAdmin):
    allows = ()
    list_display = ("clone_id", "host", "release", "started", "heartbeat", "ended", "lost")
    search_fields = ("clone_id",)
