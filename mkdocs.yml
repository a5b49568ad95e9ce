site_name: routelearn
theme:
  name: material
  font: false
hooks: [docs/api_hook.py]
exclude_docs: |
  *.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_root_full_path: false
            heading_level: 3
            show_source: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
markdown_extensions:
  - pymdownx.superfences
nav:
  - index.md
  - tutorial-modeller.md
  - tutorial-theorist.md
  - tutorial-sumo.md
  - model.md
  - rules.md
  - classes.md
  - junctions.md
  - what-if.md
  - tolls.md
  - fitting.md
  - sweeps.md
  - figures.md
  - two-links.md
  - proofs.md
  - orbits.md
  - formats.md
  - explorer.md
  - commands.md
  - glossary.md
  - api.md
  - papers.md
  - benchmarks.md
  - architecture.md
