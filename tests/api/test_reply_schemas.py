"""Real replies against the schemas of the OpenAPI document."""

import re

import jsonschema
from support.server import npy
from support.small_jobs import CHAINS, ENDLESS


def test_every_route_s_reply_fits_its_schema(server, landau, rng):
    document = server.get("/v1/openapi.json")
    ensemble = server.create("fits", [({"beta": 1}, rng.normal(size=(300, 2)))])[0]["id"]
    chains = server.run("sample", keep_every=25, **CHAINS)["id"]
    training = server.get("/v1/models/maf")["provenance"]["job"]
    at, place = {"beta": 5.08, "am": 0.07, "ns": 6}, {"am": 0.07, "ns": 6}
    targets = {"datasets": "fits", "ensembles": ensemble, "jobs": chains, "tokens": "fits"}
    targets["models"] = "microcanonical"
    # By route: its target, if not the usual one, its body, and its query.
    special = {
        "POST /v1/tokens": (None, {"name": "fits", "role": "viewer"}, {}),
        "PUT /v1/datasets/{name}": ("fits-too", {"action": "wilson"}, {}),
        "POST /v1/datasets/{name}/files": (
            None,
            npy(rng.normal(size=(50, 2))),
            {"beta": 2, "columns": "plaq,pbp"},
        ),
        "PATCH /v1/ensembles/{id}": (None, {"discard": 1}, {}),
        "POST /v1/jobs": (None, {"kind": "sample", **CHAINS}, {}),
        "POST /v1/jobs/{id}/cancel": (server.submit("sample", **ENDLESS), None, {}),
        "GET /v1/jobs/{id}/metrics": (training, None, {}),
        "PUT /v1/models/{name}/file": (
            "fits",
            server.request("GET", "/v1/models/maf/file").body,
            {},
        ),
        "DELETE /v1/models/{name}": ("fits@1", None, {}),
        "POST /v1/models/{name}/log-density": (None, {"rows": [[0.5, 0.5]]}, at),
        "GET /v1/models/{name}/scan": (None, None, place),
        "GET /v1/models/{name}/line": (None, None, {"ns": 6}),
    }
    operations = [each for each in server.operations() if each[1].startswith("/v1/")]
    # Deletions go last, and a part before its whole.
    operations.sort(key=lambda each: (each[0] == "DELETE", "datasets" in each[1], -len(each[1])))
    for method, pattern, operation in operations:
        keys = {key["name"]: key for key in operation["parameters"]}
        usual = at if "parameters" in keys else {}
        target, body, query = special.get(f"{method} {pattern}", (None, None, usual))
        if keys.get("observable", {}).get("required"):
            query = {**query, "observable": "pbp"}
        path = re.sub("{.*}", str(target or targets.get(pattern.split("/")[2])), pattern)
        reply = server.request(method, path, body, **query)
        assert str(reply.status) in operation["responses"], (method, path, reply.body)
        if reply.status == 204:
            continue
        content = operation["responses"][str(reply.status)]["content"]
        described = content.get(reply.headers.get_content_type())
        assert described is not None, f"describe {method} {pattern} in api/reply_schemas.c"
        if "schema" in described:
            schema = {**described["schema"], "components": document["components"]}
            jsonschema.Draft202012Validator.check_schema(schema)
            validator = jsonschema.Draft202012Validator(schema)
            assert not [error.message for error in validator.iter_errors(reply.json())], pattern
            assert not validator.is_valid({})


def test_a_refusal_fits_its_schema(server):
    problem = server.get("/v1/openapi.json")["components"]["responses"]["Problem"]["content"]
    reply = server.request("GET", "/v1/jobs/0")
    jsonschema.validate(reply.json(), problem[reply.headers["Content-Type"]]["schema"])
