"""One self-contained page: the styles, uPlot, our modules and any data, with nothing to fetch."""

import secrets
from base64 import b64encode
from functools import cache
from pathlib import Path
from string import Template

import orjson

STATIC = Path(__file__).with_name("static")


def render(entry: str, data: object = None) -> str:
    """The page that runs static/`entry`.js. Only scripts that carry its nonce may run."""
    template, parts = _parts()
    return template.substitute(parts, entry=entry, data=_script_json(data), nonce=secrets.token_urlsafe())


@cache
def _parts() -> tuple[Template, dict[str, str]]:
    def text(*names: str) -> str:
        return "\n".join((STATIC / name).read_text(encoding="utf-8") for name in names)

    # An import map of data URLs lets real modules live in one file without a bundler.
    modules = {
        f"twin/{path.name}": f"data:text/javascript;base64,{b64encode(path.read_bytes()).decode()}"
        for path in STATIC.glob("*.js")
    }
    return Template(text("page.html")), {
        "styles": text("vendor/uplot/uPlot.min.css", "base.css", "views.css"),
        "uplot": f"/*\n{text('vendor/uplot/LICENSE')}*/\n{text('vendor/uplot/uPlot.iife.min.js')}",
        "modules": _script_json({"imports": modules}),
    }


def _script_json(data: object) -> str:
    """With no `<` left, no name can close the script element."""
    return orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c")
