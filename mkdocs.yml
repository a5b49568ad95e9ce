site_name: routelearn
theme:
  name: material
  font: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_unknown_params: false, warn_missing_types: false, warnings: false }
            show_root_heading: true
            show_source: false
            members_order: source
            filters: ["!^_"]
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - tutorial-modeller.md
  - tutorial-theorist.md
  - model.md
  - rules.md
  - tolls-and-fitting.md
  - sweeps.md
  - two-links.md
  - proofs.md
  - formats.md
  - commands.md
  - api.md
  - papers.md
  - benchmarks.md
  - architecture.md
