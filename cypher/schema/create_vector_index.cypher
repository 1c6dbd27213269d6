CREATE VECTOR INDEX {{name}} IF NOT EXISTS FOR (p:Product) ON p.embedding
OPTIONS {indexConfig: {`vector.dimensions`: {{dimensions}}, `vector.similarity_function`: 'cosine'}}
