import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from timecut.models.terms import Vocabulary, count_terms

TEXTS = st.lists(
    st.lists(
        st.sampled_from(["the", "Court", "court's", "held,", "a", "née", "art.6", "x_1", "\n", "no\u00a0case"])
    ).map(" ".join),
    min_size=1,
    max_size=12,
)


def counted(texts):
    return count_terms(pa.array(texts, pa.large_string()))


@given(TEXTS, TEXTS)
def test_weights_match_scikit_learn(training, later):
    training, later = [*training, *["the court"] * 3], [*later, "unseen words, the unseen court"]
    theirs = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=3).fit(training)
    ours = Vocabulary.fit(counted(training), most=20_000, least_texts=3)
    assert len(ours.keys) == len(theirs.vocabulary_)
    # The terms come in another order, which the products of rows do not show.
    got, wanted = (
        (weigh(later) @ weigh(training).T).toarray() for weigh in (lambda t: ours.weigh(counted(t)), theirs.transform)
    )
    assert got == pytest.approx(wanted)


def test_only_the_commonest_terms_are_kept():
    vocabulary = Vocabulary.fit(counted(["aa bb aa", "cc aa", "bb"]), most=2, least_texts=1)
    assert vocabulary.words == "aa bb"


@pytest.mark.parametrize("texts", [[""], ["?"], ["zz yy"]])
def test_a_text_with_no_known_term_weighs_nothing(texts):
    vocabulary = Vocabulary.fit(counted(["aa bb"] * 3), most=10, least_texts=3)
    assert not np.any(vocabulary.weigh(counted(texts)).toarray())
