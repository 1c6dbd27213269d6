"""Build the workspace's derived tables, and query them.

Each table has one definition, which declares the tables that it reads:

- a file `sql/<topic>/<table>.sql` with a line `-- inputs: ...`, in which `${NAME}` is a value from `constants`, or
- a function with the `register_table` decorator, in a module that `registry` imports.

`Workspace.require` builds tables in dependency order. No table changes after it is built.
"""
