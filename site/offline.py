"""A Sphinx extension that lets the sliders work with no network, and keeps the build quiet."""

import os
import shutil
from importlib.resources import files
from pathlib import Path


def load_plotly_where_needed(app, page, template, context, doctree):
    if "slider-figure" in context.get("body", ""):
        app.add_js_file(None, body="window.PlotlyConfig = {MathJaxConfig: 'local'};")
        app.add_js_file("plotly.min.js")


def drop_thebe(app, page, template, context, doctree):
    """Jupyter Book adds Thebe's loader twice, which is an error, and we need none."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename}{script.attributes}"
    ]


def copy_plotly(app):
    static = Path(app.outdir, "_static")
    static.mkdir(parents=True, exist_ok=True)
    shutil.copy(files("plotly") / "package_data" / "plotly.min.js", static)


def setup(app):
    os.environ["CROWDLAB_QUIET"] = "1"  # the kernels inherit it, and show no progress bars
    app.connect("builder-inited", copy_plotly)
    app.connect("html-page-context", load_plotly_where_needed)
    app.connect("html-page-context", drop_thebe)
