// What do people search for and not buy, and what do they end up buying after a query?
// :param {text: "", top: 20}
// `text` filters by substring. A purchase counts in the same session, or by the same shopper within a day.
MATCH (q:SearchQuery)
WHERE q.text CONTAINS toLower(trim($text))
WITH q ORDER BY q.searches - q.bought DESC, q.searches DESC, q.text LIMIT toInteger($top)
RETURN q.text AS searched, q.searches AS searches, q.clicked AS with_a_click, q.searches - q.bought AS with_no_purchase,
  COLLECT {
    MATCH (q)-[r:LED_TO]->(p:Product)
    RETURN coalesce(p.title, p.id) + ' (' + toString(r.support) + ')' ORDER BY r.support DESC, p.id LIMIT 3
  } AS bought_after
