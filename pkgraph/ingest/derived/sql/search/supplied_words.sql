-- The words that a supplied `describe` link adds to a product's own words.
-- inputs: page_words, products, supplied_links
CREATE TABLE supplied_words AS
SELECT product_index, target AS word, ${MAX_PAGE_WORDS} AS position, 0::BIGINT AS count, false AS in_title
FROM supplied_links
JOIN products ON id = source
WHERE relation = 'describe' AND NOT EXISTS (FROM page_words
    WHERE page_words.product_index = products.product_index AND page_words.word = target);
