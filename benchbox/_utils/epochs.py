"""How long to fine-tune. The model that trains and the search that plans its time must agree on this."""

import math


def usual_epochs(rows: int) -> int:
    """Give the passes that a pretrained network needs over so many rows. Fewer rows get more."""
    return 1 if rows >= 50_000 else min(max(round(2 * math.pow(5000 / rows, 0.4)), 2), 12)
