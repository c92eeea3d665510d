"""The samples in the manual, so that tests can run them as printed."""

import re

from tests.support.cluster import ROOT


def samples(page, language):
    """The text of each fenced block of that language in `docs/<page>`, in order."""
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.M | re.S)
    assert found, f"docs/{page} has no {language} sample"
    return found
