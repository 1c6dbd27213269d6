MATCH (stamp:PkgShop {name: 'shop'})
SET stamp.rules = $text, stamp.rules_applied = $applied
