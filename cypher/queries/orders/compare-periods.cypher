// What sells together in one period against another?
// :param {period: "", baseline: "", product: "", bestsellers: 200, top: 20}
// A period is a year, a month or a day in UTC, or an inclusive range: 2026, 2026-03 or 2026-03-01..2026-04-15. By default,
// `period` is the 28 days up to the newest order's, and `baseline` is as many days before `period`.
// A share is of the period's orders, or of those with `product` if it is set. The largest changes come first.
// Only the `bestsellers` products with the most orders in the two periods are paired, and no service line.
CALL () {
  MATCH (o:Order) WHERE o.time IS NOT NULL AND o.pkgraph
  RETURN o.time AS newest_time ORDER BY newest_time DESC LIMIT 1
}
// Each range is its first day and the day after its last. An unknown form fails in `date`, which quotes it.
WITH date(newest_time) + duration('P1D') AS end_day, [bounds IN [split($period, '..'), split($baseline, '..')] |
  CASE WHEN bounds <> [''] THEN [date(head(bounds)), CASE
    WHEN last(bounds) =~ '[0-9]{4}' THEN date(last(bounds)) + duration('P1Y')
    WHEN last(bounds) =~ '[0-9]{4}-[0-9]{2}' THEN date(last(bounds)) + duration('P1M')
    WHEN last(bounds) =~ '[0-9]{4}-[0-9]{2}-[0-9]{2}' THEN date(last(bounds)) + duration('P1D')
    ELSE date(last(bounds) + ' is not YYYY, YYYY-MM or YYYY-MM-DD')
  END] END
] AS ranges
WITH coalesce(ranges[0], [end_day - duration('P28D'), end_day]) AS period, ranges[1] AS baseline
WITH [days IN [period, coalesce(baseline, [period[0] - duration.inDays(period[0], period[1]), period[0]])] |
  [day IN days | datetime({date: day, timezone: 'Z'})]
] AS ranges
OPTIONAL MATCH (anchor:Product {id: $product})
WITH ranges, CASE
  WHEN anchor IS NULL AND $product <> '' THEN head(COLLECT { MATCH (p:Product {title: $product}) RETURN p ORDER BY p.id })
  ELSE anchor
END AS anchor
UNWIND [0, 1] AS period_index
WITH anchor, period_index, ranges[period_index][0] AS start_time, ranges[period_index][1] AS end_time
CALL (anchor, start_time, end_time) {
  WITH * WHERE $product = ''
  MATCH (o:Order) WHERE start_time <= o.time < end_time AND o.pkgraph
  RETURN o
  UNION ALL
  MATCH (anchor)<-[:CONTAINS]-(o)
  WITH o WHERE o:Order AND start_time <= o.time < end_time AND o.pkgraph
  RETURN o
}
WITH anchor, collect(CASE period_index WHEN 0 THEN o END) AS period_orders,
  collect(CASE period_index WHEN 1 THEN o END) AS baseline_orders
WITH anchor, size(period_orders) AS period_count, size(baseline_orders) AS baseline_count,
  period_orders + baseline_orders AS all_orders
// Not a subquery: its rows would each hold `all_orders`, which a sort charges to the transaction's memory every time.
UNWIND range(0, size(all_orders) - 1) AS order_index
WITH anchor, period_count, baseline_count, order_index, all_orders[order_index] AS o
MATCH (o)-[:CONTAINS]->(p)
// The first limit avoids reading the properties of every product.
WITH anchor, period_count, baseline_count, p, collect(order_index) AS order_indices
ORDER BY size(order_indices) DESC LIMIT toInteger(5 * $bestsellers)
WHERE p.service IS NULL OR p = anchor
WITH * ORDER BY size(order_indices) DESC, p.id LIMIT toInteger($bestsellers)
WITH * ORDER BY p.id
UNWIND order_indices AS order_index
WITH anchor, period_count, baseline_count, order_index, collect(p) AS products
CALL (anchor, products) {
  UNWIND range(0, size(products) - 2) AS i
  WITH i WHERE anchor IS NULL
  UNWIND products[i + 1..] AS b
  RETURN products[i] AS a, b
  UNION ALL
  UNWIND [p IN products WHERE p <> anchor] AS b
  RETURN anchor AS a, b
}
WITH period_count, baseline_count, a, b, count(CASE WHEN order_index < period_count THEN 1 END) AS orders,
  count(*) AS both_periods_orders
WITH a, b, orders, both_periods_orders - orders AS baseline_orders,
  CASE WHEN period_count > 0 THEN toFloat(orders) / period_count END AS share,
  CASE WHEN baseline_count > 0 THEN toFloat(both_periods_orders - orders) / baseline_count END AS baseline_share
WITH * ORDER BY abs(coalesce(share, 0) - coalesce(baseline_share, 0)) DESC, a.id, b.id LIMIT toInteger($top)
RETURN coalesce(a.title, a.id) AS first, coalesce(b.title, b.id) AS second, orders, baseline_orders,
  round(share, 4) AS share, round(baseline_share, 4) AS baseline_share, round(share - baseline_share, 4) AS change,
  a.id AS first_id, b.id AS second_id
