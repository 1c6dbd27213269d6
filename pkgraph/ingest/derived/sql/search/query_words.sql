-- The tokens of each query that are in the vocabulary.
-- inputs: query_tokens, words
CREATE TABLE query_words AS
FROM query_tokens
WHERE word IN (SELECT text FROM words);
