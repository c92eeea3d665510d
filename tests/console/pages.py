"""Reading pages as a browser does."""

from html.parser import HTMLParser


class _JobForm(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._inside, self._open = {}, False, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name = given.get("name")
        if tag == "form":
            self._inside = given.get("id") == "job-form"
        elif not self._inside:
            return
        elif tag == "input" and (given["type"] != "checkbox" or "checked" in given):
            self.values[name] = given.get("value", "on" if given["type"] == "checkbox" else "")
        elif tag in ("select", "textarea"):
            self._open = tag, name
            self.values |= {name: []} if "multiple" in given else {}
        elif tag == "option" and self._open:
            chosen = self.values.setdefault(self._open[1], given["value"])
            if "selected" in given:
                value = given["value"]
                self.values[self._open[1]] = [*chosen, value] if isinstance(chosen, list) else value

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


def form_values(response):
    """What pressing OK would send."""
    parser = _JobForm()
    parser.feed(response.text)
    return parser.values


def said(response):
    return " ".join(map(str, response.context["messages"]))
