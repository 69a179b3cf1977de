"""Random numbers for compiled code: SplitMix64 (Steele, Lea and Flood, 2014)."""

import hashlib

import numpy as np

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


def seeded(*entropy: int) -> np.ndarray:
    """Return the state of a stream, which is unrelated to that of any other list of integers."""
    digest = hashlib.sha256(repr(entropy).encode()).digest()
    return np.array([int.from_bytes(digest[:8], "little")], np.uint64)


def streams(count: int, *entropy: int) -> np.ndarray:
    """Return the states of `count` unrelated streams. A smaller count gives the first of these."""
    return np.frombuffer(hashlib.shake_128(repr(entropy).encode()).digest(8 * count), "<u8")


def advance(state: np.ndarray) -> int:
    """Advance a stream, and return its next integer from 0 to ``2**62 - 1``."""
    state[0] += _GAMMA
    return _mix(state[0])


def scramble(number: int) -> int:
    """Hash an int64 to an integer like those of `advance`: a stream with random access."""
    return _mix(np.uint64(np.int64(number)) * _GAMMA)


def following(word: np.uint64) -> np.uint64:
    """Step Knuth's congruential generator, for inner loops. Start it at a scrambled number."""
    return word * _MULTIPLIER + _INCREMENT


def fraction(word: np.uint64) -> np.float32:
    """Return a float strictly between 0 and 1, made from a word's top 23 bits."""
    return np.float32(np.int32(word >> np.uint64(40) | np.uint64(1))) * np.float32(2.0**-24)


def _mix(word: np.uint64) -> int:
    mixed = (word ^ word >> np.uint64(30)) * _FIRST
    mixed = (mixed ^ mixed >> np.uint64(27)) * _SECOND
    return np.int64((mixed ^ mixed >> np.uint64(31)) >> np.uint64(2))  # type: ignore[return-value]
