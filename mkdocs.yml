site_name: pkgraph
site_description: A product knowledge graph for e-commerce
use_directory_urls: false # the built pages also open as files

theme:
  name: readthedocs
  highlightjs: false # it would be loaded from a CDN
extra_css:
  - styles.css

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - guides/loading.md
      - guides/shopify.md
      - guides/nightly.md
      - guides/rules.md
      - guides/queries.md
      - guides/evaluation.md
      - guides/report.md
      - guides/categories.md
      - guides/rollback.md
      - guides/backup.md
      - guides/forget.md
      - guides/python.md
      - guides/custom-models.md
  - Reference:
      - reference/commands.md
      - reference/output.md
      - reference/python.md
      - reference/tables.md
      - reference/platforms.md
      - reference/files.md
      - reference/encoder.md
      - reference/types.md
      - reference/fit.md
      - reference/rules.md
      - reference/uploads.md
      - reference/graph.md
      - reference/queries.md
      - reference/search.md
      - reference/models.md
      - reference/custom-models.md
      - reference/evaluation.md
      - reference/taxonomy.md
      - reference/database.md
      - reference/safety.md
  - Background:
      - benchmarks.md
      - architecture.md
