"""The parts of the docstring that the NMF classifier and regressor share."""

from inspect import cleandoc

PARAMETERS = """\
    hidden_layer_sizes : int or sequence of int, default=(128, 64)
        The widths of one network's hidden layers.
    solver : {"damped", "classic"}, default="damped"
        ``"classic"`` is Algorithm 1 of Imakura and Sakurai. ``"damped"`` is the same sweep with damped
        least squares on small batches, which is faster and more accurate. It does as well without the
        bound Z ≥ 0.
    alpha : float, default=1e-3
        The paper's λ_W: the knob from overfit to underfit. Search it in factors of ten.
    alpha_z : float, default=1e-5
        The paper's λ_Z, the penalty on the hidden targets. Only ``solver="classic"`` uses it.
    rank : "auto", int, float or None, default="auto"
        The low-rank approximation of X: a rank, a share of the variance, or none. ``"auto"`` cuts only
        wide, strongly correlated X, such as images.
    preprocessing : "auto" or None, default="auto"
        ``"auto"`` scales, evens out and bins the columns and handles gaps. None trains on them as given.
    max_iter : "auto" or int, default="auto"
        The most epochs of one call of `fit`. ``"auto"`` trains for as long as that pays.
    batch_size : "auto" or int, default="auto"
        The most rows a step.
    early_stopping : bool or "auto", default="auto"
        ``"auto"`` checks the fit on held-out rows, which set its length, regularisation and temperature,
        and then trains on those too. True, or an ``X_val`` in `fit`, never trains on the validation rows,
        and restores the weights with their best score. False holds nothing out.
    validation_fraction : float, default=0.1
        The share of the rows that ``early_stopping=True`` holds out when there is no ``X_val``.
    n_iter_no_change : int, default=10
        Epochs without a gain of `tol` after which training ends: on the held-out rows or, if there
        are none and `max_iter` is a number, in the training loss.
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
        Where to train: ``"cpu"`` is numpy, and any other name is a torch device. Prediction runs on numpy.
    random_state : int, RandomState instance or None, default=None
        Seeds all that is random. None takes one number from numpy's global state.
    verbose : bool or int, default=False
        Whether to show a progress bar.
    categorical_features : "from_dtype", None, or list of str, int or bool, default="from_dtype"
        The columns that are categories whatever they hold, by name, position or mask. ``"from_dtype"``
        takes those with a categorical type. Strings that are no numbers, dates or text always are.
    scoring : str, callable or None, default=None
        The scorer by which held-out rows are judged, or ``"loss"``. None is the loss in the fit's own
        check and for quantiles, and otherwise `score`.
"""

ATTRIBUTES = """\
    feature_types_ : ndarray of str
        What each column was taken for: "numeric", "categorical", "datetime", "text" or "ignored".
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the mean size of the contributions that `explain` gives. They sum to 1.
    coefs_, intercepts_ : list of ndarray
        The model as one network, read-only. For p > 1 it is the block-structured wide one.
    preprocessor_ : object
        Its ``transform(X)`` gives the columns that `coefs_` acts on.
    rank_ : int
        The rank that X was cut to, or its number of columns once categories, dates and text are coded.
    loss_curve_ : list of float
        The training loss in each epoch of all calls, under the training noise; `loss_` is the last.
    validation_scores_ : list of float or None
        The score at each check, under early stopping or a `scoring`; `best_validation_score_` is the best.
    n_iter_ : int
        The epochs of all calls.
    n_features_in_ : int
        The number of columns of X; `feature_names_in_` has their names, if they are strings.

    References
    ----------
    Akira Imakura and Tetsuya Sakurai, "Matrix computation-based deep neural network calculation" (in
    Japanese), University of Tsukuba.
"""


def with_shared_docs[Class: type](cls: Class) -> Class:
    """Fill in the lines ``<parameters>`` and ``<attributes>`` of a class's docstring."""
    text = "    " + cleandoc(cls.__doc__ or "").replace("\n", "\n    ")
    cls.__doc__ = (
        text.replace("    <parameters>\n", PARAMETERS).replace("    <attributes>\n", ATTRIBUTES).lstrip()
    )
    return cls
