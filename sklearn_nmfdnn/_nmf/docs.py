"""The parts of the docstring that the NMF classifier and regressor share."""

from inspect import cleandoc
from typing import TypeVar

Class = TypeVar("Class", bound=type)

PARAMETERS = """\
    hidden_layer_sizes : int or sequence of int, default=(128, 128)
        The widths of one network's hidden layers.
    solver : {"damped", "classic"}, default="damped"
        ``"classic"`` is Algorithm 1 of Imakura and Sakurai. ``"damped"`` is the same sweep with damped
        least squares on small batches, which is faster and more accurate.
    alpha : float, default=1e-3
        The paper's λ_W: the knob from overfit to underfit. Search it in factors of ten.
    alpha_z : float, default=1e-5
        The paper's λ_Z, the penalty on the hidden targets. Only ``solver="classic"`` uses it.
    rank : "auto", int, float or None, default="auto"
        The low-rank approximation of X: a rank, a share of the variance, or none. ``"auto"`` cuts only
        wide, strongly correlated X, such as images.
    preprocessing : "auto" or None, default="auto"
        ``"auto"`` scales, clips and bins the columns and handles missing values. None trains on X as given.
    max_iter : "auto" or int, default="auto"
        The most epochs of one call of `fit`. The step falls to zero over them.
    batch_size : "auto" or int, default="auto"
        The most rows a step.
    early_stopping : bool or "auto", default="auto"
        Whether to stop on a validation score and restore the best weights. ``"auto"`` does so if `fit`
        gets ``X_val``.
    validation_fraction : float, default=0.1
        The share of the rows that ``early_stopping=True`` holds out when there is no ``X_val``.
    n_iter_no_change : int, default=10
        Epochs without a gain of `tol` after which training ends: in the validation score or else, if
        `max_iter` is a number, in the training loss.
    tol : float, default=1e-4
        The least gain that counts.
    warm_start : bool, default=False
        Whether `fit` trains the fitted model for up to `max_iter` more epochs.
    n_parallel_networks : int, default=1
        The number p of networks, whose outputs are averaged.
    n_jobs : int, default=None
        joblib workers that train the p networks.
    wide_iter : int, default=0
        Epochs for which the p networks train on as one wide network, at the end of `fit`.
    device : str, default="cpu"
        The torch device to train on. Prediction always runs on the CPU.
    random_state : int, RandomState instance or None, default=None
        Seeds all that is random. None takes fresh entropy, not numpy's global state.
    verbose : bool or int, default=False
        Whether to show a progress bar.
"""

ATTRIBUTES = """\
    coefs_, intercepts_ : list of ndarray
        The model as one network, read-only. For p > 1 it is the block-structured wide one.
    preprocessor_ : object
        Its ``transform(X)`` gives the columns that `coefs_` acts on.
    rank_ : int
        The rank that X was cut to, or its number of numeric and one-hot columns.
    loss_curve_ : list of float
        The training loss in each epoch of all calls, under the training noise; `loss_` is the last.
    validation_scores_ : list of float or None
        The validation score in each epoch that had one; `best_validation_score_` is the restored model's.
    n_iter_ : int
        The epochs of all calls.
    n_features_in_ : int
        The number of columns of X; `feature_names_in_` has their names, if they are strings.
"""


def with_shared_docs(cls: Class) -> Class:
    """Fill in the lines ``<parameters>`` and ``<attributes>`` of a class's docstring."""
    text = "    " + cleandoc(cls.__doc__ or "").replace("\n", "\n    ")
    cls.__doc__ = (
        text.replace("    <parameters>\n", PARAMETERS).replace("    <attributes>\n", ATTRIBUTES).lstrip()
    )
    return cls
