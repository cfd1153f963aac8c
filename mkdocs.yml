# The manual. `make docs` builds it into site/, and it loads nothing from the network.
site_name: sortweave
site_description: OWA layers and receptive graph layers for PyTorch, and commands for networks of sensors
strict: true
use_directory_urls: false
exclude_docs: /_site/
not_in_nav: /examples/
watch: [README.md, CHANGELOG.md, src]
hooks: [docs/_site/root_files.py]

nav:
  - Home: index.md
  - Your data:
      - faults.md
      - daily.md
      - series.md
      - signals.md
      - evaluation.md
      - files.md
  - Your model:
      - layers.md
      - graphs.md
      - models.md
      - geometric.md
      - deep.md
  - Your experiment:
      - training.md
      - studies.md
      - papers.md
  - Measurements:
      - results.md
      - experiments.md
      - speed.md
  - To look up:
      - reference.md
      - CHANGELOG.md
      - development.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]

extra_css: [style.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search:
      separator: '[\s\-.,:=()"]+'  # so that `insert_owa` finds `surgery.insert_owa(model)`
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/_site/docstrings.py]
            docstring_options: {warnings: false}  # one entry may describe several arguments
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false
