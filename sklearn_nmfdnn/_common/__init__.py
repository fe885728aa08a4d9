"""What both kinds of estimator share: storage, the atomic fit, devices and forward passes."""
