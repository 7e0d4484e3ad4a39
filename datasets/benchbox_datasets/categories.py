"""HuffPost's 42 categories, gathered into 12 groups or sifted into four topics."""

import benchbox

GROUPS = {
    "ARTS": ("ARTS", "ARTS & CULTURE", "CULTURE & ARTS"),
    "BUSINESS": ("BUSINESS", "MONEY"),
    "EDUCATION": ("COLLEGE", "EDUCATION"),
    "ENTERTAINMENT": ("COMEDY", "ENTERTAINMENT", "MEDIA"),
    "ENVIRONMENT": ("ENVIRONMENT", "GREEN"),
    "FAMILY": ("DIVORCE", "FIFTY", "PARENTING", "PARENTS", "WEDDINGS"),
    "LIFESTYLE": (
        *("FOOD & DRINK", "HEALTHY LIVING", "HOME & LIVING", "STYLE", "STYLE & BEAUTY"),
        *("TASTE", "TRAVEL", "WELLNESS"),
    ),
    "MINORITY VOICES": ("BLACK VOICES", "LATINO VOICES", "QUEER VOICES", "WOMEN"),
    "NEWS": (
        *("CRIME", "GOOD NEWS", "IMPACT", "POLITICS", "THE WORLDPOST"),
        *("U.S. NEWS", "WEIRD NEWS", "WORLD NEWS", "WORLDPOST"),
    ),
    "RELIGION": ("RELIGION",),
    "SCIENCE": ("SCIENCE", "TECH"),
    "SPORTS": ("SPORTS",),
}
TOPICS = {
    "Business": GROUPS["BUSINESS"],
    "SciTech": GROUPS["SCIENCE"],
    "Sports": GROUPS["SPORTS"],
    "World": ("THE WORLDPOST", "WORLD NEWS", "WORLDPOST"),
}
GROUP_OF = {category: group for group, categories in GROUPS.items() for category in categories}
TOPIC_OF = {category: topic for topic, categories in TOPICS.items() for category in categories}


def group_of(category: str) -> str:
    if category not in GROUP_OF:
        raise benchbox.BenchboxError(f"The category {category!r} is in none of the 12 groups: use labels=categories.")
    return GROUP_OF[category]
