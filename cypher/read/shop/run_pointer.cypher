MATCH (shop:PkgShop {name: 'shop'})
RETURN shop.run_pointer AS pointer
