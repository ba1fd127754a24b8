"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
import re
import textwrap
from pathlib import Path

import polars_copula as copula
from polars_copula.namespaces import ExprNamespace

PAGE = Path(__file__).with_name("api.md")
_ORDER = "cdcov chsic ced cmmd screen drift assert_no_drift DriftError single_index index"
_INTRO = """# API reference

`make docs` builds this page from the docstrings. The examples assume `import polars as pl` and
`import polars_copula as copula`. A function whose first parameter is a frame is also a method:
`frame.copula.cdcov(...)`.
"""


def _signature(name, function):
    signature = inspect.signature(function)
    plain = [
        own.replace(annotation=own.empty)
        for own in signature.parameters.values()
        if own.name != "self"
    ]
    text = f"{name}{inspect.Signature(plain)}"
    return "```text\n" + textwrap.fill(text, 96, subsequent_indent="    ") + "\n```"


def _section(title, body):
    if title == "Examples":
        return f"```pycon\n{body}\n```"
    if title in ("Parameters", "Attributes", "Raises"):
        entries = re.findall(r"^(\S.*)\n((?: +.*\n?)+)", body, re.MULTILINE)
        body = "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, text in entries)
    return f"**{title}**\n\n{body}"


def _entry(name, thing, level="##"):
    summary, *rest = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", inspect.getdoc(thing))
    signature = [_signature(name, thing)] if inspect.isfunction(thing) else []
    sections = map(_section, rest[::2], rest[1::2])
    return "\n\n".join([f"{level} `{name}`", *signature, summary, *sections]) + "\n"


def page():
    """Return the reference as Markdown."""
    names = _ORDER.split()
    names += [name for name in copula.__all__ if name not in (*names, "plot")]
    entries = [_entry(name, getattr(copula, name)) for name in names]
    entries += [_entry(f"plot.{name}", getattr(copula.plot, name)) for name in copula.plot.__all__]
    entries.append(_entry("Expr.copula", ExprNamespace))
    for name, method in vars(ExprNamespace).items():
        if not name.startswith("_"):
            entries.append(_entry(f"Expr.copula.{name}", method, "###"))
    return "\n".join([_INTRO, *entries])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
