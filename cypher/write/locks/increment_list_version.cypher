// Increment the version counter of one edge type, and record whether its lists are being written.
MERGE (counter:PkgLock {name: 'version:' + $type})
SET counter.version = coalesce(counter.version, 0) + 1, counter.writing = $writing, counter.pkgraph = true
