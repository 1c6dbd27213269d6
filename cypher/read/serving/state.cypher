// Return everything in the graph that `search` and `recommend` depend on, in one round trip. A running load is ignored.
// A format 1 load has no data_version, so its number and finish time identify it.
MATCH (shop:PkgShop {name: 'shop'})
WITH shop, COLLECT {
  MATCH (load:PkgLoad) WHERE load.finished IS NOT NULL
  RETURN load ORDER BY load.number DESC LIMIT 1
}[0] AS last_load
WITH shop, last_load, toString(last_load.number) + last_load.finished AS load_version
RETURN shop.id AS shop_id, shop.key_fingerprint AS key_fingerprint, shop.rules AS rules_text,
  shop.type_overrides AS override_text,
  shop.next_price_change AS next_price_change, shop.next_price_change <= 1000 * timestamp() AS is_price_change_due,
  coalesce(last_load.data_version, load_version) AS data_version, load_version
