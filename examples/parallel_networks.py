"""
Parallel networks, and the wide one
===================================

Train four networks in parallel, embed them in one wide network, and train that on.
"""

from sklearn.datasets import make_friedman1
from sklearn.model_selection import train_test_split

from sklearn_nmfdnn import NMFMLPRegressor

X_train, X_test, y_train, y_test = train_test_split(*make_friedman1(4000, random_state=0), random_state=0)
one = NMFMLPRegressor((32, 32), random_state=0).fit(X_train, y_train)
four = NMFMLPRegressor((32, 32), n_parallel_networks=4, n_jobs=2, random_state=0).fit(X_train, y_train)
models = {
    "one network": one,
    "four networks": four,
    "embedded in one": four.warm_start_wide(),
    "and trained on": four.warm_start_wide(X_train, y_train, max_iter=10),
}
for name, model in models.items():
    print(f"{name:16} layers {model.hidden_layer_sizes}, R² {model.score(X_test, y_test):.4f}")
