CREATE CONSTRAINT pkgraph_{{label}} IF NOT EXISTS FOR (n:{{label}}) REQUIRE n.{{key}} IS UNIQUE
