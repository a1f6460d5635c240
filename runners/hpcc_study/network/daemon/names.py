"""Make labels for DNS from users' text."""

import re
import unicodedata
from collections.abc import Collection

LOGIN = "login"  # It stands where a job's name would, for a user's login pods.

_LONGEST = 40  # A label may have 63 characters, and a number may be added.
_WILDCARD = "any"  # CoreDNS takes this label to match every other.


def label_of(text: str) -> str:
    """Keep letters and digits, in lower case and without accents. A hyphen stands for whatever lies between."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", plain))[:_LONGEST].rstrip("-")


def free_label(text: str, kind: str, number: int, taken: Collection[str]) -> str:
    """Return the text's label. If that is taken the number is added, and if it is empty `kind` stands in."""
    label = label_of(text) or f"{kind}-{number}"
    stem, attempt = f"{label}-{number}", 1
    while label in taken or label == _WILDCARD:
        label = stem if attempt == 1 else f"{stem}-{attempt}"
        attempt += 1
    return label
