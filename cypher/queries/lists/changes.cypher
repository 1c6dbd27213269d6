// What changed since the previous run, and did its lists beat bestsellers and my own picks on the orders since?
// :param {top: 20}
// A hit is a list that contains another product of the same order. It measures association, not uplift, since a link
// on the page had more exposure. For the upload file and its undo, run `pkgraph export --to PLATFORM --out DIRECTORY`.
CALL () {
  MATCH (s:PkgSummary)
  WHERE s.lists > 0 OR s.emptied > 0 OR s.changed > 0
  RETURN s.relation AS relation, 'all ' + toString(s.lists) + ' lists' AS product, [] AS added, [] AS removed,
    coalesce(
      toString(s.changed) + ' changed since run ' + toString(s.since)
        + CASE WHEN s.emptied > 0 THEN ', and ' + toString(s.emptied) + ' more are gone' ELSE '' END + ': '
        + toString(s.added) + ' links in, ' + toString(s.removed) + ' out',
      'run ' + toString(s.run) + ' is the first'
    ) AS note, null AS id
  ORDER BY relation
  UNION ALL
  MATCH (s:PkgSummary)
  WHERE s.new_orders > 0
  WITH s, [hit IN [s.hit_lists, s.hit_bestsellers, s.hit_beside_picks, s.hit_picks] | toString(round(100 * hit, 1))] AS hits
  UNWIND [
    ['against bestsellers', 'run ' + toString(s.judged) + ' hit ' + hits[0] + '% and bestsellers ' + hits[1] + '%'],
    ['against own picks', 'on pages with picks, as many other suggestions hit ' + hits[2] + '% and the picks ' + hits[3] + '%']
  ] AS line
  WITH s, line WHERE line[1] IS NOT NULL
  RETURN s.relation AS relation, line[0] AS product, [] AS added, [] AS removed,
    line[1] + ', in ' + toString(s.new_orders) + ' later orders' AS note, null AS id
  UNION ALL
  MATCH (change:PkgChange)
  MATCH (p:Product {id: change.product})
  WITH change, p ORDER BY p.orders DESC, p.id, change.relation LIMIT toInteger($top)
  WITH change, p, [ids IN [change.added, change.removed] | COLLECT {
    UNWIND ids AS id OPTIONAL MATCH (other:Product {id: id}) RETURN coalesce(other.title, id)
  }] AS names
  RETURN change.relation AS relation, coalesce(p.title, p.id) AS product, names[0] AS added, names[1] AS removed,
    null AS note, p.id AS id
}
RETURN relation, product, added, removed, note, id
