"""Spend a budget of frames where the object is likeliest to be."""

from collections.abc import Callable

import numpy as np

from hopenb._dense import best_first
from hopenb.search.corpus import Corpus

CONFIDENT = 4.0  # A score from which a hit is evidence for other frames
_FIRST_SHARE = 0.7  # The rest of the budget follows up confident hits.
_ROUNDS = 4
_SHOT_PENALTY = 0.5  # Times the logarithm of a frame's rank in its shot
_POOL = 4  # Budgets' worth of frames that compete, beside the best of every shot


def spread(prior: np.ndarray, shot_starts: np.ndarray, count: int) -> np.ndarray:
    """The `count` best frames, discounting each shot's later picks so that no long shot takes them all."""
    shot_bests = np.maximum.reduceat(prior, shot_starts)
    bounds = np.append(shot_starts, len(prior))
    pool = best_first(prior, _POOL * count)
    absent = np.setdiff1d(best_first(shot_bests, count), np.searchsorted(shot_starts, pool, "right") - 1)
    leaders = [bounds[shot] + prior[bounds[shot] : bounds[shot + 1]].argmax() for shot in absent]
    pool = np.append(pool, np.array(leaders, np.int64))

    shots = np.searchsorted(shot_starts, pool, "right")
    by_shot = np.argsort(shots, kind="stable")
    ranks = np.arange(len(pool)) - np.searchsorted(shots[by_shot], shots[by_shot])
    chosen = pool[by_shot][best_first(prior[pool[by_shot]] - _SHOT_PENALTY * np.log1p(ranks), count)]
    return chosen[np.isfinite(prior[chosen])]


def spend(corpus: Corpus, prior: np.ndarray, budget: int, verify: Callable[[np.ndarray], np.ndarray]) -> None:
    """Call `verify`, which scores frames, on `budget` of those whose `prior` is finite."""
    waiting = np.isfinite(prior)
    if np.count_nonzero(waiting) <= budget:
        verify(np.flatnonzero(waiting))
        return
    queue = spread(prior, corpus.shot_starts, budget)
    batch = queue[: max(int(_FIRST_SHARE * budget), 1)]
    for turn in range(_ROUNDS + 1):
        scores = verify(batch)
        waiting[batch], budget = False, budget - len(batch)
        leads = batch[best_first(scores, int(np.count_nonzero(scores >= CONFIDENT)))]
        batch = _neighbours(corpus, leads, waiting, reach=2 << turn)[:budget]
        if turn == _ROUNDS or not len(batch):
            break
    if budget:
        verify(queue[waiting[queue]][:budget])


def _neighbours(corpus: Corpus, leads: np.ndarray, waiting: np.ndarray, reach: int) -> np.ndarray:
    """The waiting frames of the same source near each lead, those of the best lead first."""
    steps = np.outer(np.arange(1, reach + 1), [1, -1]).ravel()
    near = (leads[:, None] + steps).clip(0, len(corpus) - 1)
    near = near[waiting[near] & (corpus.owners[near] == corpus.owners[leads, None])]
    return near[np.sort(np.unique(near, return_index=True)[1])]
