// Return the sum of all list version counters, and whether any list is being written.
MATCH (counter:PkgLock)
RETURN sum(counter.version) AS version, true IN collect(counter.writing) AS writing
