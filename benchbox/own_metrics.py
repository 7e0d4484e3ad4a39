"""The scores that the tasks compute themselves, so that no plugin need offer them."""

METRICS = {
    "accuracy": "The share of rows labelled correctly.",
    "macro_f1": "The mean of the classes' F1 scores.",
    "small_class_f1": "The mean F1 of the two smallest classes.",
    "precision_at_k": "The share of recommendations with the query's label: a proxy for relevance.",
    "ndcg_at_k": "The same, with more weight on the first recommendations.",
    "diversity": "How unlike each other the recommendations in one list are.",
    "explained": "The share of recommendations that have a term in common with the query.",
    "nmi": "The normalised mutual information between clusters and labels.",
    "ari": "The adjusted Rand index between clusters and labels.",
}
