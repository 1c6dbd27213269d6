-- Each product's distinct words.
-- inputs: page_words, supplied_words
CREATE VIEW product_words AS
FROM page_words UNION ALL FROM supplied_words;
