// The uniqueness constraint locks this name until the transaction ends. No node remains that could block a query.
CREATE (lock:PkgLock {name: 'lock:' + $name})
DELETE lock
