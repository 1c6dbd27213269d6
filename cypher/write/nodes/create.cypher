UNWIND $rows AS row
CREATE (n:{{label}} {pkgraph: true})
SET n += row
