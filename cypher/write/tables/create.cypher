UNWIND range(0, size($parts) - 1) AS place
CREATE (:PkgTable {key: $name + '#' + toString(place), place: place, bytes: $parts[place], pkgraph: true})
