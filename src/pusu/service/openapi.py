"""The OpenAPI description of the routes, made from the model's columns."""

from __future__ import annotations

from typing import Any

from pusu import __version__
from pusu.core.schema import Column
from pusu.core.wording import jsonable
from pusu.service.answering import MAX_ROWS, Options
from pusu.service.edition import Edition

_MOST_EXAMPLES = 100

Json = dict[str, Any]

_NOTICES = {"type": "array", "items": {"type": "string"}}
_STATE = {
    "type": "object",
    "required": ["checksum", "rows"],
    "properties": {
        "checksum": {"type": "string", "description": "The SHA-256 of the model file."},
        "rows": {"type": "integer", "description": "The rows that the model has learned."},
        "notices": _NOTICES,
    },
}
_ERROR = {"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}}


def openapi_of(edition: Edition, learn: bool, needs_token: bool) -> Json:
    """Return the OpenAPI 3.1 document. It lists no rare category."""
    options = Options.model_json_schema()["properties"]
    health = {
        "operationId": "health",
        "summary": "Tell which model is served.",
        "security": [],
        "responses": {"200": _response("The service is up.", _named("State"))},
    }
    predict = _post("predict", "Score rows.", "Row", options, _one_or_list("Answer"))
    paths = {"/health": {"get": health}, "/predict": predict}
    schemas = {"Row": _row(edition), "Answer": _answer(edition), "State": _STATE, "Error": _ERROR}
    if learn:
        label = {"label": {"type": "string", "description": "The class of all the rows."}}
        paths["/learn"] = _post("learn", "Learn rows.", "Lesson", label, _named("State"))
        paths["/forget"] = _post("forget", "Un-learn rows.", "Lesson", label, _named("State"))
        schemas["Lesson"] = _row(edition)
        schemas["Lesson"]["properties"][edition.model.target] = {
            "description": "The label. One that is new makes a new class.",
            "examples": jsonable(edition.model.classes),
        }
    if edition.reads_mail:
        for path in paths.keys() - {"/health"}:
            mail = {"schema": {"type": "string", "format": "binary"}}
            paths[path]["post"]["requestBody"]["content"]["message/rfc822"] = mail
    document: Json = {
        "openapi": "3.1.0",
        "info": {"title": f"pusu: {edition.model.target}", "version": __version__},
        "paths": paths,
        "components": {"schemas": schemas},
    }
    if needs_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _named(schema: str) -> Json:
    return {"$ref": f"#/components/schemas/{schema}"}


def _one_or_list(schema: str) -> Json:
    many = {"type": "array", "items": _named(schema), "maxItems": MAX_ROWS}
    return {"oneOf": [_named(schema), many]}


def _response(description: str, schema: Json) -> Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _post(name: str, summary: str, row: str, parameters: Json, answer: Json) -> Json:
    operation = {
        "operationId": name,
        "summary": summary,
        "parameters": [
            {"name": parameter, "in": "query", "schema": schema}
            for parameter, schema in parameters.items()
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _one_or_list(row)}},
        },
        "responses": {
            "200": _response("Done.", answer),
            "4XX": _response("The request is refused, for this cause.", _named("Error")),
        },
    }
    return {"post": operation}


def _row(edition: Edition) -> Json:
    return {
        "type": "object",
        "description": "A key that is left out, or null, is a blank.",
        "minProperties": 1,
        "properties": {name: _cell(edition, column) for name, column in edition.columns.items()},
    }


def _cell(edition: Edition, column: Column) -> Json:
    if column.form == "number":
        return _optional("number")
    if column.kind == "number":
        return _optional("number", "string") | {"description": f"In {column.unit}."}
    if column.kind == "date":
        return _optional("string") | {"format": "date-time" if column.has_time else "date"}
    if column.kind == "category":
        # Examples, and no enum: a category that is not listed is still answered.
        examples = edition.common_categories[column.name][:_MOST_EXAMPLES]
        return _optional("string", "number", "boolean") | {"examples": examples}
    if column.kind == "tags":
        return _optional("string", "array")
    return _optional("string")


def _optional(*types: str) -> Json:
    return {"anyOf": [{"type": name} for name in (*types, "null")]}


def _answer(edition: Edition) -> Json:
    classes = edition.model.classes
    probability = {"type": "number", "minimum": 0, "maximum": 1}
    return {
        "type": "object",
        "description": "The columns of `pusu predict`. Options add keys.",
        "required": ["prediction"],
        "properties": {
            "prediction": {"examples": jsonable(classes)},
            **{f"p_{label}": probability for label in classes},
            "notices": _NOTICES,
        },
    }
