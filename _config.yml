# `python -m book.build` copies this file to its staging folder and builds there, after it has
# executed the notebooks. It adds MathJax's path and, given a repository, the Colab buttons.
title: Hybrid Uncertainty Quantification
author: The huq-utils contributors
copyright: "2026"
only_build_toc_files: true

repository:
  # The book's public address, as https://github.com/OWNER/NAME. Run `make notebooks` after
  # setting it. While it is empty, a build in GitHub Actions links to the repository it runs in.
  url: ""
  branch: main

execute:
  execute_notebooks: "off"

parse:
  # Only what Jupyter and Colab render too, and fences for the directives of prose pages.
  myst_enable_extensions: [colon_fence, dollarmath, linkify]

html:
  home_page_in_navbar: true

bibtex_bibfiles: [book/references.bib]

sphinx:
  recursive_update: true
  local_extensions:
    book.direct_build: . # Stops `jupyter-book build .`, which would execute no notebook.
  config:
    # Jupyter Book's own list without sphinx_thebe, whose script throws on every page, and with autodoc.
    extensions:
      - book.direct_build
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none # The docstrings give the shapes, which say more than the types.
    bibtex_reference_style: author_year
    # Of a block with prompts, the button copies the commands alone.
    copybutton_prompt_text: "$ "
    copybutton_line_continuation_character: "\\"
    copybutton_copy_empty_lines: false
    html_static_path: [book/_static]
    html_css_files: [custom.css]
    html_js_files: [enlarge.js, search.js, wide.js]
    html_context:
      default_mode: auto # Left unset, the theme's script logs an error on every page.
    html_theme_options:
      navbar_persistent: [] # The sidebar has the search bar already.
    myst_heading_anchors: 3
    myst_linkify_fuzzy_links: false # Or a file name such as running.md becomes a web address.
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    nb_merge_streams: true
    nb_render_markdown_format: myst
