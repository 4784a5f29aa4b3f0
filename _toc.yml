format: jb-book
root: notebooks/welcome
parts:
  - caption: The method
    chapters:
      - file: notebooks/selective_classification
      - file: notebooks/aleatoric_epistemic
      - file: notebooks/huq_step_by_step
      - file: notebooks/two_moons
  - caption: The experiments
    chapters:
      - file: notebooks/datasets
      - file: notebooks/fine_tuning
      - file: notebooks/like_for_like
      - file: notebooks/when_it_helps
      - file: notebooks/comparison
      - file: notebooks/ablations
      - file: notebooks/examples
      - file: book/by_dataset
        sections:
          - file: notebooks/dataset_paradetox
          - file: notebooks/dataset_toxigen
          - file: notebooks/dataset_jigsaw
          - file: notebooks/dataset_twitter
          - file: notebooks/dataset_implicit_hate
          - file: notebooks/dataset_newsgroups
          - file: notebooks/dataset_sst5
          - file: notebooks/dataset_amazon
          - file: notebooks/dataset_hatexplain
  - caption: Bias
    chapters:
      - file: notebooks/bias_metrics
      - file: notebooks/bias_models
      - file: notebooks/bias_review
  - caption: Beyond the papers
    chapters:
      - file: notebooks/better_scores
      - file: notebooks/guarantee
      - file: notebooks/own_data
      - file: notebooks/dataset_own
  - caption: Limits
    chapters:
      - file: notebooks/limitations
      - file: notebooks/scorecard
  - caption: Using the book
    chapters:
      - file: book/running
      - file: book/beside_the_papers
      - file: book/teaching
  - caption: Reference
    chapters:
      - file: book/reference/api
      - file: book/reference/commands
      - file: book/reference/triage
      - file: book/reference/audit
      - file: book/reference/bias
      - file: book/reference/data
      - file: book/reference/runs
      - file: book/reference/cluster
      - file: book/reference/formats
      - file: book/reference/saved_classifier
      - file: book/reference/run_record
      - file: book/reference/benchmarks
      - file: book/related_work
      - file: book/reference/glossary
      - file: book/reference/contributing
      - file: book/reference/bibliography
