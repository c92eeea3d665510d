"""`/api/docs`: the OpenAPI description as a page, which needs no script and so suits any security policy."""

import re
from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.html import escape
from django.utils.safestring import mark_safe
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

from jobs.rest.errors import STATUSES

Schema = dict[str, Any]


class Value(NamedTuple):
    name: str
    kind: str
    required: bool
    description: str


class Reference(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        schema = api.get_openapi_schema(path_params=kwargs)
        reader = _Reader(schema["components"]["schemas"])
        groups: dict[str, list[Schema]] = {}
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                shown = {**operation, "method": method.upper(), "path": path, **reader.parts_of(operation)}
                shown["description"] = _described(operation)
                groups.setdefault(operation["tags"][0], []).append(shown)
        context = {"title": "HTTP API", "groups": groups.items(), "refusals": STATUSES.items()}
        return render(request, "rest/reference.html", context)


def _described(schema: Schema) -> str:
    """Code is the only Markdown that descriptions use."""
    return mark_safe(re.sub("`(.+?)`", r"<code>\1</code>", escape(schema.get("description", ""))))


class _Reader:
    def __init__(self, components: dict[str, Schema]) -> None:
        self.components = components

    def parts_of(self, operation: Schema) -> Schema:
        in_address = [
            self._value(each["name"], each["schema"], each["required"]) for each in operation["parameters"]
        ]
        status = min(operation["responses"])
        tables = {
            "In the address": in_address,
            "In the body": self._content(operation.get("requestBody", {})),
            f"Answer ({status})": self._content(operation["responses"][status], is_answer=True),
        }
        return {
            "tables": [(caption, values) for caption, values in tables.items() if values],
            "status": status,
        }

    def _content(self, message: Schema, is_answer: bool = False) -> list[Value]:
        schemas = [kind["schema"] for kind in message.get("content", {}).values()]
        values = self._fields(schemas[0]) if schemas else []
        return [value._replace(required=False) for value in values] if is_answer else values

    def _fields(self, schema: Schema, prefix: str = "") -> list[Value]:
        """Those of nested objects too, as `items[].id`."""
        schema = self._resolved(self._choices(schema)[0])
        if "items" in schema:
            return self._fields(schema["items"], f"{prefix}[]")
        values = []
        for name, field in schema.get("properties", {}).items():
            place = f"{prefix}.{name}".removeprefix(".")
            values += [
                self._value(place, field, name in schema.get("required", ())),
                *self._fields(field, place),
            ]
        return values

    def _value(self, name: str, schema: Schema, required: bool) -> Value:
        kinds = [
            kind
            for choice in map(self._resolved, self._choices(schema))
            for kind in choice.get("enum") or [choice.get("format") or choice.get("type", "any")]
        ]
        return Value(name, " | ".join(map(str, kinds)), required, _described(schema))

    def _choices(self, schema: Schema) -> list[Schema]:
        return schema.get("anyOf") or schema.get("allOf") or [schema]

    def _resolved(self, schema: Schema) -> Schema:
        return self.components[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
