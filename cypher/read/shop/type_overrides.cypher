MATCH (shop:PkgShop {name: 'shop'})
RETURN coalesce(shop.type_overrides, '') AS text
