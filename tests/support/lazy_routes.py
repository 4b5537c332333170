"""Puts off building a route until a request matches it, or something reads it.

Each test has a hub of its own, and building all its routes would be half of that hub's cost. The
`axhub` command still builds them at its start.
"""

from fastapi.routing import APIRoute
from starlette.routing import compile_path, get_name

_build = APIRoute.__init__
_DEFAULTS = {"stream_item_type": None, "form_limits": {}}


def _note_arguments(route, path, endpoint, **options):
    # An included router builds a copy of the route from these, and then needs nothing else of it.
    vars(route).update(_DEFAULTS | options, endpoint=endpoint)
    route.path, route.name = path, options.get("name") or get_name(endpoint)
    route.path_regex, route.path_format, route.param_convertors = compile_path(path)
    route.unbuilt = endpoint, options


def _build_and_read(route, name):
    if unbuilt := vars(route).pop("unbuilt", None):
        endpoint, options = unbuilt
        _build(route, route.path, endpoint, **options)
    return object.__getattribute__(route, name)


def install():
    # On the class itself, because FastAPI routes a subclass through other code.
    APIRoute.__init__, APIRoute.__getattr__ = _note_arguments, _build_and_read
