"""The plugins that are used where the user names none. Each task declares its own default models."""

import benchbox

_QUICK_VECTORS = "word2vec[vector_size=16,epochs=20]"


@benchbox.hookimpl
def benchbox_defaults() -> list[benchbox.Defaults]:
    return [
        benchbox.Defaults(
            "defaults",
            task="classify",
            protocol="select",
            preprocessor="raw",
            featurisers={"sparse": "tfidf", "text": "text", "sequence": "word2vec", "dense": "word2vec"},
            unspaced_featurisers={"tfidf": "tfidf[analyzer=char_wb,ngram_range=(1,3),sublinear_tf=True]"},
            conformance_featurisers={
                "sparse": "tfidf",
                "dense": _QUICK_VECTORS,
                "sequence": _QUICK_VECTORS,
                "text": "text",
                "table": "text",
            },
            sample="sample",
        )
    ]
