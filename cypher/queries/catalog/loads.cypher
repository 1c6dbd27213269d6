// Which files did each load bring, and when?
MATCH (load:PkgLoad)
RETURN load.number AS load, load.files AS files, load.started AS started, load.finished AS finished
ORDER BY load DESC
