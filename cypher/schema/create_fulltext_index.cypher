CREATE FULLTEXT INDEX {{name}} IF NOT EXISTS FOR (p:Product) ON EACH [{{properties}}]
