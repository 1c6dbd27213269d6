// Set properties of the shop record. A null value removes its property.
MATCH (record:PkgShop {name: 'shop'})
SET record += $properties
