"""The templates. They escape every value, so users' text stays text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from benchbox import wording
from benchbox.report import contents
from benchbox.shareable import shareable_message, shareable_selector

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **values: Any) -> Markup:
    return Markup(_environment().get_template(template).render(values))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants takes longer than it saves in a page that is rendered once.
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"asset": _asset, "wording": wording}
    environment.filters |= {
        "breakable": _breakable,
        "card": _card,
        "local": shareable_selector,
        "pipeline": contents.pipeline,
        "shareable_message": shareable_message,
    }
    return environment


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


@cache
def _breakable(selector: str) -> Markup:
    """A selector has no spaces, so a line may end between its options."""
    return Markup("<wbr>").join(re.split(r"(?=\[)|(?<=,)", selector))


@cache
def _card(markdown: str) -> Markup:
    """Raw HTML stays text, and an image, which would reach for the network, becomes a link."""
    from markdown_it import MarkdownIt

    reader = MarkdownIt("js-default").disable("image")
    return Markup(reader.render(shareable_message(markdown)))
