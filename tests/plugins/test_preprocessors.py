import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import benchbox_text
import plain_preprocessors

NAMES = ["extreme", "optimum", "porter", "verb_lemmas"]
PIECES = "Running mice were not THE ponies' ΟΔΟΣ Σ İ हिन्दी 42 <b> &amp; #39; \\n http:// www. @x ( ) [ ] . -".split()  # noqa: SIM905
fragment = st.sampled_from([*PIECES, " ", " ", "\n", "\xa0", "\x1c"]) | st.text(st.characters(exclude_categories=()))
texts = st.lists(st.lists(fragment, max_size=15).map("".join), max_size=4)
CLEANERS = {name: getattr(benchbox_text, name)() for name in NAMES}  # Shared, so that their memos are in use.


@pytest.mark.parametrize("name", NAMES)
@settings(derandomize=True, deadline=None)
@given(texts)
def test_remembering_words_changes_nothing(name, texts):
    assert CLEANERS[name](texts) == list(map(getattr(plain_preprocessors, name), texts))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("raw", "The 2 ponies  were NOT running (today), café @bo http://x.org/a"),
        ("minimal", "The 2 ponies were NOT running (today), café @bo http://x.org/a"),
        ("extreme", "poni run today café bo http x org"),
        ("optimum", "pony not running today café bo"),
        ("porter", "the 2 poni were not run today caf bo httpxorga"),
        ("verb_lemmas", "ponies run café http x org"),
    ],
)
def test_each_preprocessors_steps(name, expected):
    clean = getattr(benchbox_text, name)()
    assert clean(["The 2 ponies  were NOT running (today), café @bo http://x.org/a", ""]) == [expected, ""]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<html> <body> News Headlines:\n <br> <b> Tea up </b> \n <br> <br> ", "Tea up"),
        (r"<html> <body> News Headlines:\n <br> <b> Tea up </b> \n <br> <br> ", "Tea up"),
        ("It #39;s  quot;B amp;B quot; for  #36;5 &lt;b&gt;...&lt;/b&gt;", 'It\'s "B&B" for $5 ...'),
        (r"a fishing\net and\\more", "a fishing net and more"),
        ('&lt;A HREF="http://x.org/?a=1"&gt;TEA&lt;/A&gt;', "TEA"),
        ("<!DOCTYPE html><style>p {}</style><p>One</p><!-- x --><script>if (a<b) f()</script>two<br/>", "One two"),
    ],
)
def test_minimal_strips_markup(text, expected):
    assert benchbox_text.minimal()([text]) == [expected]


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d",
        "if a<b and n=1 or c>d",
        "List<String> from <bo@example.org>",
        "room #12; then R&D; see ?a=1&copy=2",
        "News Headlines: none",
        pytest.param("<!-- <script <b a=" * 20_000, id="unclosed"),
    ],
)
def test_minimal_leaves_prose_alone(text):
    assert benchbox_text.minimal()([text]) == [text]


def test_a_pickled_preprocessor_works_and_holds_no_words():
    clean = benchbox_text.porter()
    clean(["confidential"])
    pickled = pickle.dumps(clean)
    assert b"confid" not in pickled
    assert pickle.loads(pickled)(["ponies"]) == ["poni"]
