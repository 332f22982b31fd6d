site_name: dvidia
site_dir: out/manual
theme: {name: readthedocs, highlightjs: false}  # The highlighter would come from another host.
use_directory_urls: false  # So that the site also opens from disk.
extra_css: [manual.css]
hooks: [docs/hooks.py]
exclude_docs: "hooks.py\n__pycache__/"
validation: {omitted_files: warn, unrecognized_links: warn, anchors: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_source: false, show_root_heading: true, show_if_no_docstring: true, filters: ["!^_"]}

nav:
  - index.md
  - install.md
  - Tutorials: [ros_stack.md, first_fit.md, own_cell.md, rtde_script.md, skill.md]
  - Run your stack: [launch.md, ros.md, cameras.md, objects.md, moveit.md, box.md, urscript.md]
  - Describe a cell: [profiles.md, descriptions.md, worlds.md, cell.md, checking.md, inspecting.md]
  - Measure and fit: [recordings.md, reports.md, alignment.md, live.md, dashboard.md, guards.md, fitting.md, exchange.md]
  - Learn and release: [tasks.md, learning.md, lerobot.md, workers.md, releasing.md]
  - Understand: [architecture.md, model.md, measurements.md, development.md]
  - Reference: [commands.md, api.md, files.md, glossary.md, NOTICE.md]
