"""Small-vocabulary speech recognition in noise."""

from importlib import import_module

__version__ = "0.4.0"

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from subspace_asr.base.errors import InputError
    from subspace_asr.enhancement.enhancer import Enhancer, enhance
    from subspace_asr.recognition.recognizer import Recognizer
    from subspace_asr.recognition.results import Alternative, Result, Word
    from subspace_asr.recognition.stream import Stream
    from subspace_asr.templates.classifier import Classifier

_HOMES = {
    "Alternative": "recognition.results",
    "Classifier": "templates.classifier",
    "Enhancer": "enhancement.enhancer",
    "InputError": "base.errors",
    "Recognizer": "recognition.recognizer",
    "Result": "recognition.results",
    "Stream": "recognition.stream",
    "Word": "recognition.results",
    "enhance": "enhancement.enhancer",
}
__all__ = ["Alternative", "Classifier", "Enhancer", "InputError", "Recognizer", "Result", "Stream", "Word", "enhance"]


def __getattr__(name: str) -> object:
    """Import a public name on first use, since numba and scipy are slow to load."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
