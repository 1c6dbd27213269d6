MERGE (entry:{{label}} {number: $number})
SET entry += $details, entry.pkgraph = true, entry.started = toString(datetime.truncate('second', datetime({timezone: 'Z'})))
