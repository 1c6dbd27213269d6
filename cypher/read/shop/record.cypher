// Return the shop record, if the graph has one.
MATCH (record:PkgShop {pkgraph: true})
RETURN record.id AS shop_id, record.format AS format, record.key_fingerprint AS key_fingerprint,
  record.sessions AS session_count, record.orders AS order_count
