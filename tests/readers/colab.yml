# Stands in for what Colab has preinstalled, with a CPU PyTorch.
# Colab's published package list has Python 3.13, PyTorch 2.11 and transformers 5.15.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu>=2.10,<2.12 # 2.10 where a mirror lacks 2.11
  # Not from that list: early releases for this Python, since Colab lags behind on these.
  - numpy=2.1
  - pandas=2.2
  - scipy=1.15
  - scikit-learn=1.6
  - matplotlib-base=3.10
  - ipykernel
  - ipywidgets
  - pip
  - pip:
      - transformers==5.15.*
