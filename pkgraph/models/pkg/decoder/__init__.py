"""The neighborhood decoder, which scores a request and a candidate from the paths between them."""
