"""Clustering: group all the texts without their labels, then see how well the groups match them."""

from typing import Any

import benchbox

METRICS = {
    "nmi": "The normalised mutual information between clusters and labels.",
    "ari": "The adjusted Rand index between clusters and labels.",
}


def cluster() -> Any:
    """Group the texts without their labels."""
    from benchbox_cluster.evaluator import Clustering

    return Clustering()


@benchbox.hookimpl
def benchbox_tasks() -> list[benchbox.Task]:
    return [
        benchbox.Task(
            "cluster",
            cluster,
            metrics=METRICS,
            method="fit_predict",
            estimator_type="clusterer",
            models=("kmeans",),
            protocol="all",
            shown=("ari",),
            requires=("scikit-learn",),
        )
    ]
