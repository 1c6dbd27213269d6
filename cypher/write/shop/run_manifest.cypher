// A null manifest marks a run that is not kept.
MATCH (run:PkgRun {number: $number})
SET run.manifest = $manifest
