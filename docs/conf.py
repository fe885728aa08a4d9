"""Sphinx's settings: the guides, an API reference from the docstrings, and a gallery from examples/."""

import os

from sklearn_nmfdnn import __version__

os.environ.setdefault("MPLBACKEND", "agg")

project, release = "sklearn-nmfdnn", __version__
author = copyright = "the sklearn-nmfdnn developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_gallery.gen_gallery"]
html_theme = "furo"
myst_heading_anchors = 3

napoleon_use_ivar = True
autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_MetadataRequester,TransformerMixin",
}
default_role = "literal"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py",
    "download_all_examples": False,
}


def setup(app):
    # scikit-learn generates these methods, and their docstrings link into its own manual.
    app.connect(
        "autodoc-skip-member", lambda app, what, name, *_: name.endswith(("_request", "_output")) or None
    )
