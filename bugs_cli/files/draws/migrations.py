"""The documents of saved runs in earlier formats, brought up to the present one."""

from typing import Any

from bugs_cli.files.archive import field

Document = dict[str, Any]


def from_version_1(document: Document) -> Document:
    """Its members are laid out as ever. It lacks some keys, and no engine is the same as its."""
    lacking: Document = {"inputs": [], "needs": [], "overridden": [], "warnings": []}
    lacking |= {"engine": {"version": "0.1.0", "digest": ""}, "inherited": 0}
    schedule = {"may_extend": False, "may_discard": False} | field(document, "schedule", dict)
    return lacking | document | {"version": 2, "schedule": schedule}
