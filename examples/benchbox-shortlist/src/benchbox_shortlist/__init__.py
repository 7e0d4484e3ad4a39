"""A task, a protocol and a command, from outside Benchbox."""

from typing import Annotated, Any

from annotated_types import Interval

import benchbox

METRICS = {
    "hit_rate": "The share of texts whose label is on the shortlist.",
    "reciprocal_rank": "The mean of one over the label's place on the shortlist, or 0 if it is absent.",
}


def shortlist() -> Any:
    """Offer three labels for each text, for a person to choose from."""
    from benchbox_shortlist.task import Shortlisting

    return Shortlisting()


def likeliest(alpha: float = 0.1) -> Any:
    """The three likeliest labels, by naive Bayes."""
    from benchbox_shortlist.task import Likeliest

    return Likeliest(alpha)


def longest(share: Annotated[float, Interval(gt=0, lt=1)] = 0.2, seed: int = 0) -> Any:
    """Rank on a random share of the shorter texts, then test the winner on the longest."""
    from benchbox_shortlist.protocol import Longest

    return Longest(share=share, seed=seed)


def leaders() -> Any:
    """Show the best row of each dataset and split."""
    from benchbox_shortlist import command

    return command.leaders


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [benchbox.Task("shortlist", shortlist, metrics=METRICS, models=["likeliest"], requires=())]


@benchbox.hookimpl
def benchbox_models() -> list[benchbox.Model]:
    return [benchbox.Model("likeliest", likeliest, accepts=("sparse",), task="shortlist", requires=("scikit-learn",))]


@benchbox.hookimpl
def benchbox_protocols() -> list[benchbox.Protocol]:
    return [benchbox.Protocol("longest", longest, requires=())]


@benchbox.hookimpl
def benchbox_commands() -> list[benchbox.Command]:
    return [benchbox.Command("leaders", leaders)]
