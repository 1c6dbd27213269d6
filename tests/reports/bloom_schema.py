"""The keys and types of a Bloom perspective, drawn from real exports of Bloom 2.7.0 and 2.13.0.

They are Neo4j_Operations.json of nrouyer/neo4jopsgraph and ricgraph_bloom_config.json of UtrechtUniversity/ricgraph,
both on GitHub. A key that both have is required, one that only one has is optional, and no other is allowed.
"""


def build_type_schema(*types):
    return {"type": list(types)}


def build_object_schema(required, **optional):
    keys = {"properties": required | optional, "required": list(required), "additionalProperties": False}
    return {"type": "object", **keys}


def build_array_schema(items):
    return {"type": "array", "items": items}


STRING, BOOLEAN, INTEGER, NUMBER = (
    build_type_schema("string"),
    build_type_schema("boolean"),
    build_type_schema("integer"),
    build_type_schema("number"),
)
NULL, OPTIONAL_STRING = build_type_schema("null"), build_type_schema("string", "null")
COLOUR = {"type": "string", "pattern": "^#[0-9A-Fa-f]{6}$"}
TIMESTAMPS = {"createdAt": INTEGER, "lastEditedAt": INTEGER}
PROPERTIES = build_array_schema(build_object_schema({"propertyKey": STRING, "type": STRING, "dataType": STRING}))
CAPTION = {"inTooltip": BOOLEAN, "styles": build_array_schema(STRING), "isCaption": BOOLEAN, "key": STRING}
CAPTIONS = build_array_schema(
    build_object_schema(CAPTION | {"type": {"enum": ["label", "property", "relationship"]}}, isGdsData=BOOLEAN)
)
STYLE = {"color": COLOUR, "size": NUMBER, "captionKeys": build_array_schema(STRING)}
TEXT_STYLE = {"textSize": NUMBER, "textAlign": STRING, "captions": CAPTIONS}
QUERY = {"name": STRING, "id": STRING, "createdAt": INTEGER, "cypher": STRING, "isUpdateQuery": NULL}
PARAMETER = build_object_schema(
    {
        "name": {"type": "string", "pattern": r"^\$"},
        "dataType": {"const": "String"},
        "collapsed": BOOLEAN,
        "cypher": NULL,
    }
    | {"suggestionLabel": OPTIONAL_STRING, "suggestionProp": OPTIONAL_STRING, "suggestionBoolean": BOOLEAN}
)
CATEGORY = build_object_schema(
    {
        "id": INTEGER,
        "name": STRING,
        "labels": build_array_schema(STRING),
        "icon": STRING,
        "styleRules": build_array_schema(build_type_schema("object")),
        **TIMESTAMPS,
        **STYLE,
    }
    | {
        "properties": build_array_schema(
            build_object_schema(
                {"name": STRING, "exclude": BOOLEAN, "dataType": STRING}, property=build_type_schema("object")
            )
        )
    },
    **TEXT_STYLE,
)
INDEX = build_object_schema(
    {
        "label": OPTIONAL_STRING,
        "type": STRING,
        "propertyKeys": build_array_schema(build_object_schema({"key": STRING, "metadataProp": BOOLEAN})),
    },
    isMetadataPropIndex=BOOLEAN,
)
PERSPECTIVE = build_object_schema(
    {
        **dict.fromkeys(("name", "id", "version"), STRING),
        **dict.fromkeys(("hideUncategorisedData", "isAuto"), BOOLEAN),
        **dict.fromkeys(("hiddenRelationshipTypes", "hiddenCategories"), build_type_schema("array")),
        **TIMESTAMPS,
        "parentPerspectiveId": build_type_schema("null", "boolean"),
        "categories": build_array_schema(CATEGORY),
        "labels": {"type": "object", "additionalProperties": PROPERTIES},
        "relationshipTypes": build_array_schema(
            build_object_schema(
                {"id": STRING, "name": STRING, "properties": PROPERTIES, **STYLE},
                styleRules=build_type_schema("array"),
                **TEXT_STYLE,
            )
        ),
        "palette": build_object_schema({"colors": build_array_schema(COLOUR), "currentIndex": INTEGER}),
        "templates": build_array_schema(
            build_object_schema(
                QUERY | {"text": STRING, "params": build_array_schema(PARAMETER)}, hasCypherErrors=BOOLEAN
            )
        ),
        "sceneActions": build_array_schema(
            build_object_schema(QUERY | {"categories": NULL, "relationshipTypes": NULL, "hasCypherErrors": BOOLEAN})
        ),
        "metadata": build_object_schema(
            {
                "pathSegments": build_array_schema(
                    build_object_schema(dict.fromkeys(("source", "relationshipType", "target"), STRING))
                ),
                "indexes": build_array_schema(INDEX),
                "stats": build_object_schema(
                    {"labels": build_type_schema("object"), "relationshipTypes": build_type_schema("object")},
                    nodes=INTEGER,
                    relationships=INTEGER,
                ),
            }
        ),
    }
)
