// Create the shop record if it is missing, and return it.
MERGE (record:PkgShop {name: 'shop'})
ON CREATE SET record.id = $shop_id, record.format = $format, record.pkgraph = true
RETURN record.id AS shop_id, record.key_fingerprint AS key_fingerprint
