MATCH (stamp:PkgShop {name: 'shop'})
RETURN stamp.rules AS text, stamp.rules_applied AS applied,
  coalesce(stamp.next_price_change <= 1000 * timestamp(), false) AS is_price_change_due
