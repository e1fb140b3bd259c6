import html
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from tools import catalog, direct, documents
from tools.builtin.http.openapi import Document
from tools.models import CatalogTool

SHOP = """\
openapi: 3.0.3
servers: [{url: "https://{region}.shop.example/v1", variables: {region: {default: eu}}}]
security: [{key: []}]
paths:
  /orders/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      operationId: get-order
      summary: Fetch an order from the café.
      parameters:
        - {name: country, in: query, schema: {type: string, enum: [NO, SE]}}
        - {name: fields, in: query, explode: false, schema: {type: array, items: {type: string}}}
  /orders:
    post:
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    put:
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Gone"}}}
components:
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Order:
      allOf:
        - {required: [id, item], properties: {id: {readOnly: true}, item: {type: string}}}
        - properties:
            count: {type: integer, minimum: 0, exclusiveMinimum: true}
            next: {$ref: "#/components/schemas/Order"}
"""


def operations(data):
    return [each for each in Document(data).operations() if not each.problem]


def test_ticked_operations_become_rows_that_work(admin_client, admin_user, web):
    url = reverse("admin:tools_catalogtool_openapi")
    page = admin_client.post(url, {"document": SimpleUploadedFile("a.yaml", SHOP.encode())}).text
    assert 'value="https://eu.shop.example/v1"' in page
    assert "Line 19: its schema refers to #/components/schemas/Gone" in page
    ticks = [html.unescape(each) for each in re.findall(r'name="operation" value="(.*?)"', page)]
    for _ in range(2):
        admin_client.post(url, {"operation": ticks, "base_url": web.url, "secret": "k3y"})
    get, post = map(catalog.entry_for, CatalogTool.objects.filter(callable_name="http_request"))
    assert (get.row.name, get.needs_approval) == ("get_order", False)
    assert (post.row.name, post.needs_approval) == ("post_orders", True)
    assert post.offer.parameters["required"] == ["item"]

    def run(name, **arguments):
        return direct.call_as(admin_user, name, arguments, "test").status

    assert run("get_order", id=7, country="NO", fields=["a", "b"]) == "succeeded"
    assert run("post_orders", item="tea", count=0) == "invalid"
    assert run("post_orders", item="tea", count=1) == "succeeded"
    assert web.received[0].target == "/orders/7?fields=a%2Cb&country=NO"
    assert web.received[1].headers["X-Key"] == "k3y"
    assert json.loads(web.received[1].body) == {"item": "tea", "count": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("text", [SHOP, json.dumps(documents.read(SHOP), indent="\t")])
def test_a_document_reads_the_same_however_it_was_saved(text, line_end, encoding):
    assert operations(text.replace("\n", line_end).encode(encoding)) == operations(SHOP.encode())


def test_swagger_2_is_read_too():
    term = {"name": "q", "in": "formData", "type": "string", "required": True}
    paths = {"/find": {"post": {"parameters": [term]}}}
    document = Document(
        json.dumps({"swagger": "2.0", "host": "a.example", "paths": paths}).encode()
    )
    [found] = document.operations()
    assert (document.base_url, found.parameters) == (
        "https://a.example",
        {"q": {"type": "string", "in": "form"}},
    )


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{\n"openapi": "3.0",\n"paths": {]}', "Line 3"),
        (b"openapi: 3.0.0\npaths:\n\t/a: {}", "Line 3"),
        (SHOP.encode("cp1252"), "Line 9 is not UTF-8"),
        (b"name: not it", "not an OpenAPI document"),
        (b"openapi: 3.0.0\npaths: []", "Line 2"),
        (b"a: !!python/name:os.system", "Line 1"),
        (b"a: &a [*a]", "nested"),
        (LAUGHS.encode(), "more than 2,000,000 values"),
    ],
    ids=range(8),
)
def test_a_mistake_is_reported_with_its_cause(data, cause):
    with pytest.raises(documents.DocumentError, match=cause):
        Document(data)


scalars = st.none() | st.booleans() | st.integers(-99, 99) | st.sampled_from(["no", "1e3", "é", ""])
keys = st.sampled_from(["get", "parameters", "name", "in", "schema", "$ref", "content", "1", "on"])
values = st.recursive(scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(keys, v))


@given(values)
def test_any_path_item_gives_operations_or_problems_and_survives_a_round_trip(item):
    document = {"openapi": "3.1.0", "paths": {"/a": item}}
    assert documents.read(documents.dump(document)) == document
    for operation in Document(json.dumps(document).encode()).operations():
        assert operation.problem or operation.method == "GET"


def test_what_real_documents_do_is_followed_or_named():
    key = {"name": "token", "in": "query", "schema": {"type": "string", "pattern": r"\p{L}"}}
    deep = {"name": "filter", "in": "query", "style": "deepObject", "schema": {"type": "object"}}
    body = {"content": {"application/merge-patch+json": {"schema": {"type": "object"}}}}
    shared = {"$ref": "#/paths/~1a~1%7Bid%7D/get/parameters/0"}
    paths = {
        "/a/{id}": {"get": {"parameters": [key, deep], "security": [{}, {"key": []}]}},
        "/b": {"patch": {"parameters": [shared], "requestBody": body}},
        "/c": {"get": {"servers": [{"url": "https://other.example"}]}},
    }
    schemes = {"securitySchemes": {"key": {"type": "apiKey", "in": "query", "name": "token"}}}
    root = {"openapi": "3.0.0", "info": {"title": "See /c"}, "paths": paths, "components": schemes}
    text = json.dumps(root, indent=1)
    a, b, c = Document(text.encode()).operations()
    assert (a.path, a.parameters, a.left_out) == ("/a/{id}?token={secret}", {}, ["filter"])
    assert b.parameters["token"] == {"type": "string", "in": "query", "optional": True}
    assert b.headers == ["Content-Type: application/merge-patch+json"]
    line = text.splitlines().index('  "/c": {') + 1
    assert c.problem.startswith(f"Line {line}: it has a server of its own")
