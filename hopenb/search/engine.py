"""Run one query against a corpus."""

from collections.abc import Callable

import numpy as np

from hopenb._dense import best_first
from hopenb.category.model import Category
from hopenb.errors import ArgumentError
from hopenb.search import shortlist
from hopenb.search.corpus import Corpus
from hopenb.search.hits import Hit
from hopenb.search.query import Query
from hopenb.search.ranking import rank
from hopenb.search.regions import RegionScorer
from hopenb.search.request import Found, Request
from hopenb.search.verifier import Verifier

HOPE_IN_PRIOR = 8  # HOPE's cosine against the gist's standard deviations, in choosing the shortlist
HOPE_IN_SCORE = 5  # and against the matcher's, in the final score


def search(
    corpus: Corpus, query: Query, request: Request, selected: np.ndarray, category: Category | None = None
) -> list[Hit]:
    """`selected` masks the frames that the request's selection allows."""
    if not selected.any():
        return []
    vectors = [example.vector for example in query.examples]
    scorer = RegionScorer.category(corpus, category, query.examples) if category else RegionScorer.hope(vectors)
    scores = scorer.scan(corpus, request.region)
    if category or request.method == "hope" or not corpus.settings.cells:
        if query.negatives:
            raise ArgumentError("negative examples need the default method, on an index with cell codes")
        scores[~selected | (scores < (-np.inf if request.min_score is None else request.min_score))] = -np.inf
        return _widening(corpus, request, scores, lambda frames: _located(corpus, scorer, frames, scores, request))

    cosines = np.where(np.isfinite(scores), scores, 0)
    verifier = Verifier(corpus, query, request, HOPE_IN_SCORE * cosines)
    if request.min_score is not None or request.top is None:
        verifier.verify(np.flatnonzero(selected))
        return rank(corpus, verifier.found(), request)

    prior = np.where(selected, HOPE_IN_PRIOR * cosines, -np.inf)
    if np.count_nonzero(selected) > request.budget:
        prior += corpus.each(lambda part: np.maximum.reduce([p.scan(part.gists, request.region) for p in query.probes]))
    shortlist.spend(corpus, prior, request.budget, verifier.verify)
    verified = verifier.found()
    if len(hits := rank(corpus, verified, request)) >= request.top:
        return hits
    prior += verified.scores.min(initial=0) - 1 - prior.max()  # Unverified hits score below all the others.
    prior[verified.frames] = -np.inf
    return _widening(
        corpus,
        request,
        prior,
        lambda frames: Found.joined([verified, _located(corpus, scorer, frames, prior, request)]),
    )


def _located(corpus: Corpus, scorer: RegionScorer, frames: np.ndarray, scores: np.ndarray, request: Request) -> Found:
    return scorer.locate(corpus, frames, scores[frames], request.region, request.per_frame)


def _widening(corpus: Corpus, request: Request, scores: np.ndarray, locate: Callable[[np.ndarray], Found]) -> list[Hit]:
    """Rank ever more of the best frames, until they make enough hits."""
    available = int(np.count_nonzero(np.isfinite(scores)))
    count = available if request.top is None else request.top if request.frames else max(request.top, request.budget)
    while True:
        hits = rank(corpus, locate(best_first(scores, min(count, available))), request)
        if count >= available or len(hits) == request.top:
            return hits
        count *= 4
