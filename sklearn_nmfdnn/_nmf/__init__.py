"""NMFMLPClassifier and NMFMLPRegressor, which differ only in how they treat y."""
