"""Keeps credentials, this machine's folders, and any corpus text that a message quotes out of the report."""

from benchbox.redacting import without_long_quotations
from benchbox.shareable import shareable_message as without_folders
from benchbox.shareable import shareable_selector as local_selector

__all__ = ["local_selector", "message", "without_folders"]


def message(text: str, with_text: bool) -> str:
    return without_folders(text if with_text else without_long_quotations(text))
