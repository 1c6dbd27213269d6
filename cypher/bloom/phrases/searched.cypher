// Phrase: bought after searching $search
// What shoppers ended up buying
MATCH path = (:SearchQuery {text: toLower($search)})-[:LED_TO]->(:Product)
RETURN path
