// Return all properties of the shop record.
MATCH (record:PkgShop {name: 'shop'})
RETURN properties(record) AS properties
