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
    """MathML, with the spacing that TeX would give."""
    tex = re.sub(r"\\tag\{", r"\\qquad \g<0>", tex)
    maths = convert(tex, display="block" if settings is None or settings["display_mode"] else "inline")
    maths = re.sub(r"<mo( stretchy=.false.)?>(&#x000(7C|2F);)", r'<mo lspace="0" rspace="0"\1>\2', maths)
    maths = re.sub(r"<mi>(log|exp|det|sin|cos)</mi>", r'<mo lspace="0.15em" rspace="0.15em">\1</mo>', maths)
    maths = re.sub(r"<mi>(&#x003[9A].;)", r'<mi mathvariant="normal">\1', maths)  # Greek capitals
    return maths.replace("<mi>&#x0007E;</mi>", "<mo>∼</mo>")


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
