"""Fields that only carry what was typed: the store reads and validates it."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.html import escape


class Typed(forms.CharField):
    def __init__(self, label: str, hint: str = "", widget: Any = None, *, strip: bool = True) -> None:
        # crispy prints help text as it is.
        super().__init__(label=label, help_text=escape(hint), widget=widget, required=False, strip=strip)

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Several(forms.MultipleChoiceField):
    def valid_value(self, value: Any) -> bool:
        return True


def text(label: str, hint: str = "", **attributes: Any) -> Typed:
    return Typed(label, hint, forms.TextInput(attributes))


def moment(label: str, hint: str) -> Typed:
    return text(label, hint, type="datetime-local", step=1)


def tick(label: str, hint: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=escape(hint), required=False)


def select(label: str, options: Iterable[tuple[Any, str]], hint: str = "") -> Typed:
    return Typed(label, hint, forms.Select(choices=[(str(value), name) for value, name in options]))


def offer(field: forms.Field, value: Any) -> None:
    """Keep a value that a list lacks, as hand-written SQL may set, from being changed by just saving."""
    widget = field.widget
    if type(widget) is forms.Select and value and value not in dict(widget.choices):
        widget.choices = [*widget.choices, (value, value)]
