"""Large host arrays, filled and compared on all cores, so that checking is quicker than measuring."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

PIECE_WORDS = 1 << 20
WORKERS = ThreadPoolExecutor(len(os.sched_getaffinity(0)))


def in_pieces(body: Callable[..., Any], *arrays: np.ndarray) -> list[Any]:
    """Calls body(first index, piece of each array) over the arrays' 64-bit words."""
    words = [array.view(np.uint64) for array in arrays]
    starts = range(0, len(words[0]), PIECE_WORDS)
    spread = WORKERS.map if len(starts) > 1 else map
    return list(spread(lambda at: body(at, *(array[at : at + PIECE_WORDS] for array in words)), starts))


def scramble(array: np.ndarray) -> np.ndarray:
    """Makes all its words different, and none zero."""
    counts, odd = np.arange(1, PIECE_WORDS + 1, dtype=np.uint64), np.uint64(0x9E3779B97F4A7C15)

    def fill(at: int, piece: np.ndarray) -> None:
        np.add(counts[: len(piece)], np.uint64(at), out=piece)
        piece *= odd

    in_pieces(fill, array)
    return array


def clear(array: np.ndarray) -> np.ndarray:
    in_pieces(lambda _, piece: piece.fill(0), array)
    return array


def equal(first: np.ndarray, second: np.ndarray) -> bool:
    return all(in_pieces(lambda _, a, b: np.array_equal(a, b), first, second))


def empty(size: int) -> np.ndarray:
    """`size` bytes of ordinary memory."""
    return np.empty(size // 4, np.float32)
