# The conda route: `conda env create -f environment.yml`, run in this folder.
name: huq
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  # The package
  - chardet>=7.4.3
  - filelock>=3.13
  - jinja2>=3.1.2
  - joblib>=1.4
  - lazy-loader>=0.4
  - markdown-it-py>=2.2
  - matplotlib-base>=3.8
  - numpy>=1.26
  - openpyxl>=3.1
  - pandas>=2.2
  - pooch>=1.8
  - pyarrow>=15
  - safetensors>=0.4.1
  - scikit-learn>=1.5
  - scipy>=1.11.1
  - tqdm>=4.66
  - typer>=0.18
  # [train]
  - onnx>=1.18
  - onnxruntime>=1.22
  - optuna>=3.6
  - protobuf>=4.25.1
  - pytorch-cpu>=2.4
  - sentencepiece>=0.2
  - transformers>=4.45
  # [book], and npm for MathJax
  - ipykernel
  - jupyter-book>=1.0.4,<2
  - jupytext>=1.16
  - nodejs
  - papermill>=2.6
  - python-build
  - setuptools>=77
  # [dev]
  - hypothesis
  - mypy
  - pytest
  - pytest-xdist
  - ruff
  - submitit>=1.5.4
  - types-pyyaml
  - pip
  - pip:
      - onnxscript>=0.7 # [train]; conda-forge's is too old for PyTorch's exporter
      - --editable .
