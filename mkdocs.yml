# `make docs` builds the site. docs/hooks.py adds the README, the menu and the API reference.
site_name: pusu
site_description: Naive Bayes whose probabilities you can trust
site_dir: build/site
use_directory_urls: false  # so that the pages also open from a disk
hooks: [docs/hooks.py]
watch: [README.md, src]

strict: true
validation:
  absolute_links: warn
  anchors: warn
  unrecognized_links: warn

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from elsewhere; Pygments does the job in the build
  navigation_depth: 2
extra_css: [pygments.css, docs/site.css]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # as GitHub's

plugins:
  - search:
      separator: '[\s\-.,:()"/=]+'
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
