"""Every public name is in the reference, and has a docstring that describes its arguments."""

import inspect
import re
from pathlib import Path

import pytest

import pusu
from pusu.cli.group import pusu as commands
from pusu.explain import Explanation
from pusu.report.results import Comparison, Drift, Evaluation

DOCS = Path(__file__).parent.parent / "docs"
REFERENCE = (DOCS / "reference.md").read_text("utf-8")
ESTIMATORS = [pusu.NaiveBayes, pusu.ClassicNB]
ESTIMATORS += [getattr(pusu.naive_bayes, name) for name in pusu.naive_bayes.__all__]


def members(*classes):
    """Return the public methods and properties that pusu defines for these classes."""
    return [
        member
        for cls in dict.fromkeys(base for cls in classes for base in cls.__mro__)
        if cls.__module__.startswith("pusu")
        for name, member in vars(cls).items()
        if not name.startswith("_") and isinstance(member, property | type(members))
    ]


MEMBERS = members(pusu.Model, Explanation, Evaluation, Drift, Comparison, *ESTIMATORS)
FUNCTIONS = [
    function
    for module in (pusu, pusu.metrics, pusu.plots)
    for name in module.__all__
    if inspect.isfunction(function := getattr(module, name))
]


def section(function, title):
    """Return the names or types that a section of a numpydoc docstring lists."""
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(function), re.M | re.S)
    lines = re.findall(r"^\S[^:\n]*", found[1] if found else "", re.M)
    return {name.strip(" *") for line in lines for name in line.split(",")}


@pytest.mark.parametrize(
    "public",
    [*FUNCTIONS, *ESTIMATORS, *MEMBERS],
    ids=lambda public: getattr(public, "fget", public).__qualname__,
)
def test_the_docstring_describes_the_parameters_and_the_result(public):
    assert public.__doc__
    if callable(public):
        signature = inspect.signature(public)
        assert section(public, "Parameters") == set(signature.parameters) - {"self"}
        assert section(public, "Returns") or signature.return_annotation in ("None", None)


@pytest.mark.parametrize(
    "public",
    [pusu.train, pusu.compare, *ESTIMATORS[:2], *members(pusu.Model)],
    ids=lambda public: getattr(public, "fget", public).__qualname__,
)
def test_the_reference_lists_the_parameters(public):
    name = getattr(public, "fget", public).__name__
    found = re.search(
        rf"`(?:pusu\.)?{name}" + (r"(\(.*?\))`" if callable(public) else "`"), REFERENCE
    )
    assert found
    if callable(public):
        parameters = [name for name in inspect.signature(public).parameters if name != "self"]
        assert re.findall(r"(?:\(|, \**)(\w+)", found[1]) == parameters


@pytest.mark.parametrize("name", commands.list_commands(None))
def test_the_reference_lists_the_flags(name):
    usage = " ".join(re.findall(rf"^pusu {name} .*(?:\n {{4}}.*)*", REFERENCE, re.M))
    readers = re.search(r"the reader's flags(.*?`)\.\s", REFERENCE, re.S)[1]
    listed = re.findall(r"-[-\w]+", usage + readers)
    for parameter in commands.get_command(None, name).params:
        assert parameter.param_type_name == "argument" or set(parameter.opts) & set(listed)
