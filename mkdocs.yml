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
  - Tutorials: [tutorial-modeller.md, tutorial-theorist.md, tutorial-sumo.md]
  - Tasks: [what-if.md, tolls.md, fitting.md, sweeps.md, figures.md, explorer.md]
  - Travellers and networks: [model.md, rules.md, classes.md, junctions.md]
  - Theory: [two-links.md, proofs.md, orbits.md, papers.md]
  - Reference: [formats.md, commands.md, glossary.md, api.md]
  - The project: [benchmarks.md, architecture.md]
