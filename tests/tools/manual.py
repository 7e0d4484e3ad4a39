"""Fills the manual's generated parts: the commands and built-ins from the code, and figures from results/reference.

Run it as a script. A part stands between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`, and NAME is a
function here that returns its Markdown.
"""

import csv
import inspect
import re
from functools import cache
from pathlib import Path
from statistics import mean

import typer

from benchbox import Dataset, Featuriser, Model
from benchbox.cli import app
from benchbox.registry.discovery import Registry
from benchbox.registry.libraries import OWN_DISTRIBUTION
from benchbox.spec.hooks import KINDS
from benchbox.spec.selectors import name_of

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
PART = re.compile(r"(<!-- generated: (\w+) ?(.*?) -->\n)(?s:.*?)(<!-- end -->)")


def filled(text):
    """Give a page with each of its parts made again."""

    def fill(match):
        opening, name, arguments, closing = match.groups()
        return f"{opening}{globals()[name](*arguments.split(maxsplit=1))}\n{closing}"

    return PART.sub(fill, text)


def table(headings, rows):
    def line(cells):
        return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


# From the code


@cache
def declared(kind):
    """Benchbox's own plugins of a kind, by name."""
    offers = [offer for offer in Registry.discover().offers.values() if offer.source == OWN_DISTRIBUTION]
    return {offer.declaration.name: offer.declaration for offer in offers if isinstance(offer.declaration, KINDS[kind])}


def commands():
    return "\n".join(command_sections([]))


def command_sections(words):
    """Describe a command, or each command of a group."""
    command = typer.main.get_command(app)
    for word in words:
        command = command.resolve_command(typer.Context(command), [word])[1]
    context = typer.Context(command)
    if hasattr(command, "list_commands"):
        of_the_core = list(command.commands)
        for word in command.list_commands(context):
            if word in of_the_core or " ".join([*words, word]) in declared("commands"):
                yield from command_sections([*words, word])
        return
    shared = [each.opts[0] for each in command.params if each.opts[0] in ("--out", "--plugin")]
    rows = dict.fromkeys(argument(each) for each in command.params if each.opts[0] not in shared)
    also = f" It takes {' and '.join(f'`{name}`' for name in shared)}." if shared else ""
    arguments = "\n" + table(["Argument", "Meaning"], rows) if rows else ""
    yield f"## `benchbox {' '.join(words)}`\n\n{inspect.cleandoc(command.help)}{also}\n{arguments}"


def argument(parameter):
    """Give an argument's usage and its meaning."""
    if parameter.param_type_name == "argument":
        usage = parameter.metavar or parameter.name.upper()
    else:
        usage = " ".join(filter(None, [", ".join(parameter.opts), parameter.metavar]))
    default = f" Default: `{parameter.default}`." if parameter.default else ""
    return f"`{usage}`", f"{parameter.help}{default}"


def built_ins(kind):
    rows = [(title(each), " ".join([summary(each), *options(each)])) for each in declared(kind).values()]
    return table(["Name", "What it is, and any options"], rows)


def title(plugin):
    if isinstance(plugin, Dataset):
        return f"[`{plugin.name}`](../../datasets/benchbox_datasets/cards/{plugin.card.name})"
    if isinstance(plugin, Featuriser):
        return f"`{plugin.name}` ({plugin.produces})"
    if isinstance(plugin, Model) and not plugin.trained_elsewhere:
        accepts = "any" if {"sparse", "dense", "sequence", "text"} <= set(plugin.accepts) else ", ".join(plugin.accepts)
        return f"`{plugin.name}` ({accepts}{'' if plugin.task == 'classify' else f'; {plugin.task}'})"
    return f"`{plugin.name}`"


def summary(plugin):
    """The first paragraph of its description. A dataset's says what its options do, so all of it is kept."""
    text = plugin.description if isinstance(plugin, Dataset) else plugin.description.partition("\n\n")[0]
    return " ".join(text.split())


def options(plugin):
    """Spell each option with its default, as a selector would."""
    parameters = inspect.signature(plugin.factory).parameters if hasattr(plugin, "factory") else {}
    for name, parameter in parameters.items():
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        if name not in ("seed", "random_state"):
            yield "`" + name + re.sub(r"'(.+?)'", r"\1", default).replace(", ", ",") + "`"


def metrics(task):
    """List a task's metrics. Those that it shares with classification are only named."""
    own = declared("tasks")[task].metrics
    shared = [
        name for name in own if task != "classify" and declared("tasks")["classify"].metrics.get(name) == own[name]
    ]
    rows = [(f"`{name}`", meaning) for name, meaning in own.items() if name not in shared[1:]]
    if shared:
        rows[list(own).index(shared[0])] = ", ".join(f"`{name}`" for name in shared), "As for classes."
    return table(["Metric", "Meaning"], rows)


# From results/reference


@cache
def reference(name):
    with (ROOT / "results/reference" / name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def rows_of(study, **wanted):
    """The finished rows of a study. A plugin is matched by its name or its whole selector, a dataset by the latter."""

    def matches(row, column, value):
        return value == row[column] or (column in ("featuriser", "model") and value == name_of(row[column]))

    rows = [row for row in reference("leaderboard.csv") if (row["study"], row["status"]) == (study, "ok")]
    return [row for row in rows if all(matches(row, column, value) for column, value in wanted.items())]


def row_of(study, **wanted):
    [row] = rows_of(study, **wanted)
    return row


def figure(row, column):
    return f"{float(row[column]):.3f}" if row[column] else ""


def with_interval(row, column):
    return f"{figure(row, column)} ({figure(row, f'{column}_low')} to {figure(row, f'{column}_high')})"


def claims(study, pattern):
    """List those claims of a study that a regular expression finds."""

    def shortened(cell):
        return re.sub(r"\d+\.\d{6}", lambda number: f"{float(number[0]):#.4g}", cell)

    found = [each for each in reference("claims.csv") if each["study"] == study and re.search(pattern, each["claim"])]
    assert found, f"{study} has no claim like {pattern}"
    columns = ["claim", "measured", "verdict"]
    if any(each["published"] != "yes" for each in found):
        columns.insert(1, "published")
    return table([name.title() for name in columns], [[shortened(each[name]) for name in columns] for each in found])


TITLES = {"accuracy": "accuracy", "macro_f1": "macro-F1"}
CONTESTS = [
    ("HuffPost headlines, 42 classes", "huffpost[text=headline]", "accuracy", "0.555, the study's linear model"),
    (
        "HuffPost headlines, 12 groups",
        "huffpost[text=headline,labels=groups]",
        "accuracy",
        "0.700, the study's linear model",
    ),
    ("HuffPost with descriptions", "huffpost", "accuracy", "About 0.66, BERT on another split"),
    ("AG News", "ag-news", "macro_f1", "0.922, the study's BiLSTM on other data"),
    ("BBC News", "bbc", "accuracy", ""),
]
"""Each with the metric and the figure that others published."""


def strongest():
    rows = [
        (task, f"`{model}`", f"{with_interval(row, metric)} {TITLES[metric]}", published)
        for task, dataset, metric, published in CONTESTS
        for model in ("best", "fine-tune")
        for row in rows_of("beyond", dataset=dataset, model=model, split="test")
    ]
    return table(["Task", "Model", "Test score (95% interval)", "Published"], rows)


def headlines():
    rows = []
    for task, dataset, metric, published in CONTESTS[0], CONTESTS[2], CONTESTS[3]:
        row = row_of("beyond", dataset=dataset, model="best", split="test")
        rows.append((f"{task}: {TITLES[metric]}", f"{figure(row, metric)}, `best`", published))
    published, exact = (row_of("huffpost-recommender", model=model) for model in ("cosine-brute", "cosine"))
    hybrid = next(row for row in rows_of("recommender-beyond", model="hybrid") if "tfidf" in row["model"])
    precisions = (
        f"{figure(hybrid, 'precision_at_k')}, `hybrid`",
        f"{figure(published, 'precision_at_k')}, the study's method",
    )
    times = f"{milliseconds(exact)} ms, `cosine`", f"{milliseconds(published)} ms, the study's method"
    rows += [("Recommending on HuffPost: precision at 5", *precisions), ("The same: time for one query", *times)]
    return table(["Task", "Benchbox", "Beside it"], rows)


def milliseconds(row):
    return f"{float(row['latency_median_ms']):.2g}"


def overlaps():
    tested = [
        row_of("huffpost-baselines", dataset="huffpost[text=headline]", model="word-overlap"),
        row_of("headline-sequences", split="test"),
        *{row["dataset"]: row for row in rows_of("longform-classics")}.values(),
    ]
    rows = [(f"`{row['dataset']}`", f"{int(row['n_eval']):,}", f"{int(row['near_overlap']):,}") for row in tested]
    return table(["Dataset", "Test rows", "With a copy or near-copy in training"], rows)


def searches():
    rows = [
        (
            f"`{row['dataset']}`",
            re.search(r"model=\(?([\w-]+)", row["model"])[1],
            f"`{row['chosen']}`",
            figure(row, "macro_f1"),
        )
        for row in rows_of("longform-classics")
    ]
    return table(["Dataset", "Model", "Our search chose", "Macro-F1"], rows)


def bloom_filters():
    rows = [row for row in rows_of("beyond", model="word-overlap") if "bloom_bytes" in row["model"]]
    by_size = sorted((int(re.search(r"\d+", row["model"])[0]), figure(row, "accuracy")) for row in rows)
    unfiltered = figure(row_of("beyond", model="word-overlap[bigrams=False]"), "accuracy")
    headings = ["Bytes", *(f"{size:,}" for size, _ in by_size), "No filter"]
    return table(headings, [["Accuracy", *(accuracy for _, accuracy in by_size), unfiltered]])


def few_labels():
    def accuracy(featuriser, shots):
        return f"{mean(float(row['accuracy']) for row in rows_of('beyond', featuriser=featuriser, shots=shots)):.2f}"

    counts = sorted({row["shots"] for row in rows_of("beyond") if row["shots"]}, key=int)
    rows = [[f"`{name}`", *(accuracy(name, shots) for shots in counts)] for name in ("tfidf", "minilm")]
    return table(["`svm` on", *counts], rows)


def clusters():
    rows = [(f"`{row['featuriser']}`", with_interval(row, "nmi")) for row in rows_of("beyond", model="kmeans")]
    return table(["Featuriser", "NMI"], rows)


def label_groups():
    by_grouping = {row["grouping"]: row for row in reference("groups/curve.csv")}
    rows = [
        (name, with_interval(by_grouping[grouping], "accuracy"), with_interval(by_grouping[grouping], "bits"))
        for name, grouping in [("Ours", "chosen"), ("The study's", "given")]
    ]
    return table(["Groups", "Accuracy", "Bits kept"], rows)


def recommenders():
    def pipeline(row):
        """Name the plugins, without their options."""
        inner = re.search(r"(?:model|keywords)=(\w+)", row["model"])
        return f"`{name_of(row['featuriser'])}`, `{name_of(row['model'])}`" + (f" with `{inner[1]}`" if inner else "")

    by_name = {pipeline(row): row for study in ("recommender-beyond", "huffpost-recommender") for row in rows_of(study)}
    rows = [
        (name, *(figure(row, column) for column in ("precision_at_k", "diversity", "explained")), milliseconds(row))
        for name, row in sorted(by_name.items(), key=lambda item: -float(item[1]["precision_at_k"]))
    ]
    return table(["Pipeline", "Precision at 5", "Diversity", "Explained", "Median ms"], rows)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
