// Return the transactions with this metadata token that are waiting for a lock.
SHOW TRANSACTIONS YIELD transactionId, metaData, status
WHERE metaData.pkgraph = $token AND status STARTS WITH 'Blocked'
RETURN transactionId AS id
