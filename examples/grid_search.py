"""
A pipeline in a grid search
===========================

The one grid that is worth searching.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline

from sklearn_nmfdnn import NMFMLPClassifier

X_train, X_test, y_train, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
pipeline = Pipeline([("select", SelectKBest(k=20)), ("model", NMFMLPClassifier(random_state=0))])
grid = {"model__alpha": [1e-4, 1e-3, 1e-2], "model__hidden_layer_sizes": [(128, 64), (256, 128)]}
search = GridSearchCV(pipeline, grid, cv=3, scoring="neg_log_loss", n_jobs=2).fit(X_train, y_train)
print(search.best_params_)
print(f"test accuracy {search.best_estimator_.score(X_test, y_test):.3f}")
