"""`benchbox cache`."""

from typing import TYPE_CHECKING, Annotated

import typer

from benchbox._utils.wording import parse_size, show_size

if TYPE_CHECKING:
    from benchbox.engine.cache import Cache

app = typer.Typer(no_args_is_help=True, help="Look after the cache. Results are never touched.")


@app.command()
def info() -> None:
    """Show where the cache is, and how full."""
    cache = _cache()
    entries = cache.usage()
    size = show_size(sum(entry.size for entry in entries))
    print(f"{cache.root}\n{len(entries):,} entries, {size} of {show_size(cache.limit)} (BENCHBOX_CACHE_LIMIT).")


@app.command()
def prune(
    max_size: Annotated[str | None, typer.Option(metavar="SIZE", help="The cache's limit by default.")] = None,
) -> None:
    """Remove unfinished and expired entries, then the least recently used until the rest fit."""
    cache = _cache()
    removed = cache.prune(cache.limit if max_size is None else parse_size(max_size))
    print(f"Removed {len(removed):,} entries, {show_size(sum(entry.size for entry in removed))}.")


@app.command()
def clear() -> None:
    """Remove every entry."""
    prune("0")


def _cache() -> "Cache":
    from benchbox.engine.cache import Cache

    return Cache()
