"""Meta-models: LSTMs that read transitions and predict the weights of an MLP."""

from ._model import MetaModel
from ._train import train_meta_model

__all__ = ["MetaModel", "train_meta_model"]
