site_name: feedline
strict: true
hooks: [scripts/site_pages.py]
watch: [README.md, CHANGELOG.md, examples, python]

theme:
  name: material
  font: false  # a page loads nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections, toc.follow]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_source: false

not_in_nav: |
  /examples/
  /bench/

nav:
  - Start:
      - Home: index.md
      - tutorial.md
      - from-a-data-loader.md
      - idioms.md
      - streams.md
  - Data:
      - own-data.md
      - webdataset.md
      - hugging-face.md
      - partitioned-tables.md
      - tables.md
      - arrays.md
      - json-lines.md
      - tokens.md
      - records.md
      - tfds.md
      - remote.md
  - Recipes:
      - images.md
      - sound.md
      - video.md
      - language-models.md
      - chat.md
      - preferences.md
      - vision-language.md
      - recipes.md
  - Training:
      - training.md
      - trainers.md
      - resume.md
      - processes.md
      - ray.md
      - loss-spikes.md
  - TensorFlow 1:
      - tensorflow.md
      - queues.md
  - Reference:
      - reference/feedline.md
      - reference/ops.md
      - reference/errors.md
      - reference/frameworks.md
      - command-line.md
  - The project:
      - performance.md
      - reliability.md
      - CHANGELOG.md
      - architecture.md
      - development.md
