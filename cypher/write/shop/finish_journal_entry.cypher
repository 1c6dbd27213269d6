MATCH (entry:{{label}} {number: $number})
SET entry.finished = toString(datetime.truncate('second', datetime({timezone: 'Z'})))
