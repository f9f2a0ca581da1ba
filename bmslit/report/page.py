"""An executed notebook as one HTML file that loads nothing: images are embedded, and maths is MathML."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

# Everything that a template is given is escaped, so users' names stay text.
templates = Environment(loader=PackageLoader("bmslit.report"), autoescape=True, undefined=StrictUndefined)


def _maths(tex: str, settings: dict[str, Any] | None = None) -> str:
    return convert(tex, display="block" if settings is None or settings["display_mode"] else "inline")


_markdown = MarkdownIt("commonmark").enable("table").use(anchors_plugin, max_level=3)
_markdown.use(dollarmath_plugin, renderer=_maths, double_inline=True).use(amsmath_plugin, renderer=_maths)
templates.filters["markdown"] = lambda text: Markup(
    re.sub(r'(href="\w+)\.ipynb', r"\1.html", _markdown.render(text))
)
templates.filters["python"] = lambda code: Markup(highlight(code, PythonLexer(), HtmlFormatter()))
templates.globals["code_style"] = Markup(HtmlFormatter(style="friendly").get_style_defs(".highlight"))


def to_html(notebook: Any, title: str, code: bool, links: tuple = ()) -> str:
    """`links` are (file, text) pairs for the top and the bottom of the page."""
    return templates.get_template("notebook.html").render(
        cells=notebook.cells, title=title, code=code, links=links
    )
