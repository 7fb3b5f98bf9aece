site_name: qosdx
site_description: A simulator of a real-time resource manager that diagnoses its own problems
site_dir: build/site
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: material
  font: false # The manual fetches nothing from the internet.
  features:
    - content.code.copy
    - navigation.footer
    - navigation.indexes
    - navigation.sections
    - navigation.tabs
    - search.highlight
extra_css: [manual.css]

# With --strict, a page that is left out or a broken link fails the build.
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - guides/index.md
      - Systems:
          - guides/scenarios.md
          - guides/task-tables.md
          - guides/chains.md
          - guides/periodic-stages.md
      - Managers:
          - guides/manager.md
          - guides/experiments.md
          - guides/python.md
          - guides/extending.md
          - guides/gymnasium.md
      - Diagnosers:
          - guides/diagnosis.md
          - guides/incidents.md
          - guides/benchmark.md
          - guides/suite.md
      - Real servers:
          - guides/characterization.md
      - Teaching:
          - guides/lab.md
          - guides/teaching.md
  - Examples:
      - examples/index.md
      - examples/scenarios.md
      - examples/driving.md
      - examples/diagnosers.md
      - examples/plugin.md
      - examples/agent.md
  - Reference:
      - reference/index.md
      - The command line:
          - reference/commands.md
          - reference/command-line.md
      - Python:
          - reference/api/index.md
          - reference/api/runs.md
          - reference/api/experiments.md
          - reference/api/diagnosis.md
          - reference/api/parts.md
          - reference/api/characterization.md
          - reference/api/files.md
          - reference/plugins.md
          - reference/gymnasium.md
      - Files:
          - reference/scenario-keys.md
          - reference/conversions.md
          - reference/input-files.md
          - reference/outputs.md
          - reference/limits.md
      - What is simulated:
          - reference/model.md
          - reference/chains.md
          - reference/periodic-stages.md
          - reference/check.md
          - reference/manager.md
          - reference/planner.md
      - Diagnosis:
          - reference/snapshots.md
          - reference/diagnosers.md
          - reference/incidents.md
          - reference/benchmark.md
      - Other tools:
          - reference/characterization.md
          - reference/lab.md
  - Results:
      - when-diagnosis-pays.md
      - All other results: results.md
  - Glossary: glossary.md
  - Project:
      - upgrading.md
      - Contributing: contributing.md
      - architecture.md
