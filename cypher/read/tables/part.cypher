MATCH (part:PkgPart {key: $key})
RETURN part.bytes AS bytes
