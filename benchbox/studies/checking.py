"""Finds a wrong name in a study's claims, which would otherwise drop a row from them in silence."""

from benchbox.errors import unknown
from benchbox.plugins.selectors import Selector
from benchbox.recipe import AXES, Recipe
from benchbox.studies.spec import StudyFile


def check_claims(file: StudyFile, recipes: list[Recipe], splits: set[str]) -> None:
    known = {
        axis: {name for recipe in recipes for name in Selector.parse(getattr(recipe, axis).selector).spellings()}
        for axis in AXES
    } | {"split": splits | {"validation", "test"}}
    if file.corpora:
        known["dataset"] = {*file.corpora, *(name for grid in file.grids for name in grid.datasets)}
    for claim in file.claims:
        for rows in filter(None, (claim.of, claim.exceeds)):
            for axis, names in known.items():
                if wrong := [name for name in getattr(rows, axis) if name not in names]:
                    raise unknown(f"{axis} in the claim {claim.claim!r}:", wrong[0], names)
