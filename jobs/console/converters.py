from django.urls import register_converter
from django.urls.converters import IntConverter


class RowId(IntConverter):
    """`<id:name>`. Hand-written rows may have negative keys."""

    regex = "-?[0-9]{1,19}"

    def to_python(self, value: str) -> int:
        if abs(int(value)) >= 2**63:
            raise ValueError(value)
        return int(value)


register_converter(RowId, "id")
