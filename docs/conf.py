"""Sphinx settings for the manual. `make docs` builds it, and needs no network to do so."""

import inspect
import sys

from sphinx.pycode import ModuleAnalyzer

import secateur

project = "secateur"
release = secateur.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# Gives headings the anchors that they have in the repository, so one link serves both.
myst_heading_anchors = 4

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # many name private types; the docstrings say what to pass
autodoc_preserve_defaults = True
default_role = "literal"  # docstrings put code between single backticks
napoleon_google_docstring = False
napoleon_use_ivar = True  # a field may be listed under "Attributes" and have a docstring too
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"secateur {release}"
html_show_copyright = False


def constant_docstring(name, value):
    """Return the lines that document a constant in the module that defines it."""
    for path, module in sorted(sys.modules.items()):
        if not path.startswith("secateur.") or vars(module).get(name) is not value:
            continue
        if lines := ModuleAnalyzer.for_module(path).find_attr_docs().get(("", name)):
            return lines
    return []


def skipped_members(name, module):
    """Yield directives for the public members that autodoc skips because they are re-exported."""
    documented_here = ModuleAnalyzer.for_module(module.__name__).find_attr_docs()
    for member, value in vars(module).items():
        is_code = inspect.isclass(value) or inspect.isroutine(value) or inspect.ismodule(value)
        if hasattr(module, "__all__"):
            if member in module.__all__ and not is_code and ("", member) not in documented_here:
                yield f".. autodata:: {name}.{member}"
        elif member[0] != "_" and getattr(value, "__module__", "") == module.__name__ != name:
            yield f".. auto{'class' if inspect.isclass(value) else 'function'}:: {name}.{member}"


def complete_docstring(app, what, name, value, options, lines):
    """Make up for autodoc's handling of re-exported names and of named tuples."""
    if what == "data":  # would otherwise get the docstring of its type
        lines[:] = constant_docstring(name.rpartition(".")[2], value)
    elif what == "module":
        for directive in skipped_members(name, value):
            lines += ["", directive, ""]
    elif lines and lines[0].startswith("Alias for field number"):
        lines.clear()


def setup(app):
    app.connect("autodoc-process-docstring", complete_docstring)
