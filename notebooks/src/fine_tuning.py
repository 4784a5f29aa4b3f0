# %% [markdown]
# # Fine-tuning
#
# **Where do the logits and features come from?**
#
# Here you fine-tune a transformer, score its test rows, and write a record that the other chapters
# can open. Allow 20 minutes.
#
# By default the page trains a small model on the bundled sample, 600 mild comments that are
# model-written and model-labelled. That takes about a minute on a CPU, but is far too small to
# compare the scores. For a small real experiment, set `dataset = "paradetox"`, `max_rows = 2000`
# and `epochs = 2`, as [the lab for a class](../book/teaching.md) does.
#
# **To repeat the paper's experiment, set `as_in_the_paper = True`.** That trains BERT on ParaDetox,
# which takes about three hours on one CPU core. On Colab, first choose a GPU under *Runtime >
# Change runtime type*. We estimate 10 to 20 minutes there, but have not timed it.

# %% tags=["parameters"]
as_in_the_paper = False  # True: BERT on ParaDetox, in place of the next four values
dataset = "sample"
model = "sentence-transformers/all-MiniLM-L6-v2"  # a Hugging Face encoder, a folder, or "tiny"
epochs = 3
learning_rate = 1e-4
seed = 0
device = "auto"  # or "cuda", "mps", "cpu"
max_rows = None  # use at most this many training rows, and as many test rows

# %% tags=["hide-cell"]
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch

from huq_utils import load_dataset, load_experiment
from huq_utils.chapters.figures import panels
from huq_utils.chapters.fine_tuning import papers_settings
from huq_utils.chapters.notebook import claim, report_stand_in, say, show, table
from huq_utils.experiments import Experiment, execute, list_runs, plan_runs, read_record
from huq_utils.models import ModelUnavailableError, TextClassifier, load_encoder
from huq_utils.models.training import make_batches, rate_share
from huq_utils.plots import plot_risk_coverage, use_book_style

use_book_style()

# %% [markdown]
# ## The data and the encoder
#
# A *profile* is a named set of training settings. The encoder is downloaded on first use.

# %%
profile = "notebook"
settings = {"model": model, "epochs": epochs, "learning_rate": learning_rate}
if as_in_the_paper:
    profile, dataset, settings = "paper-bert", "paradetox", {}
settings |= {"max_train_rows": max_rows, "max_test_rows": max_rows}
(run,) = plan_runs(profile, [dataset], [seed], overrides=settings)

data = load_dataset(dataset, seed=seed)
texts = data.train["text"].tolist()

# %% Load the encoder tags=["hide-input"]
try:
    encoder = load_encoder(run.settings.model, texts=texts)
except ModelUnavailableError as error:
    print(error, file=sys.stderr)
    report_stand_in("**The encoder did not download, so this run uses `tiny`,** an untrained one.")
    settings |= {"model": "tiny", "learning_rate": 3e-3}
    (run,) = plan_runs(profile, [dataset], [seed], overrides=settings)
    encoder = load_encoder("tiny", texts=texts)
classifier = TextClassifier(encoder, len(data.label_names), seed=seed).eval()
say(f"""
    `{dataset}` has {len(data.train):,} rows for training and validation, and {len(data.test):,}
    for testing. The model has {sum(p.numel() for p in classifier.parameters()):,} parameters.
""")

# %% [markdown]
# ## From a text to logits
#
# A tokenizer cuts the text into pieces and puts a special token in front. The encoder turns each
# token into a vector that depends on all the others, and we keep only the first one, $s$. On top
# of it sits the paper's **head**:
#
# $$h = \phi(W s + b), \qquad \text{logits} = V h + c.$$
#
# The paper fine-tunes two encoders of 110 million parameters, BERT and ELECTRA. $\phi$ is GELU for
# ELECTRA, and $\tanh$ for any other. The vector $h$ is the *features* to which MD, DDU and RDE are
# fitted. One pass gives both, so the scores need no second model.

# %%
examples = ["Thanks, that fixed it.", "Did you even read the article, genius?"]
tokens, _ = classifier.tokenize(examples)
s = classifier.first_token_state(tokens).detach().numpy()

head = classifier.head
layers = head.dense.weight, head.dense.bias, head.output.weight, head.output.bias
W, b, V, c = (tensor.detach().numpy() for tensor in layers)
h = head.activation(torch.from_numpy(s @ W.T + b)).numpy()
logits = h @ V.T + c

outputs = classifier.predict(examples)
np.testing.assert_allclose(h, outputs.features, atol=1e-4)
np.testing.assert_allclose(logits, outputs.logits, atol=1e-4)

# %% tags=["hide-input"]
pieces = " ".join(f"`{piece}`" for piece in classifier.tokenizer.convert_ids_to_tokens(tokens[1]))
say(f"The second example became {pieces}, then {h.shape[1]} features, then {len(c)} logits.")

# %% [markdown]
# ### Spectral normalisation
#
# Training may stretch the features in whatever way lowers the loss, and a distance in a badly
# stretched space means little. So the paper divides the raw weights $W_0$ by their largest
# singular value (Miyato et al., 2018; Liu et al., 2020):
#
# $$W = W_0 / \sigma_{\max}(W_0).$$
#
# The layer can then lengthen no vector. PyTorch does not compute $\sigma_{\max}$ exactly. It keeps
# a running estimate, which each training step improves.

# %%
raw = head.dense.parametrizations.weight.original.detach().numpy()
sigma = np.linalg.svd(raw, compute_uv=False)[0]

np.testing.assert_allclose(W, raw / sigma, rtol=0.1)

# %% tags=["hide-input"]
say(f"""
    Here $\\sigma_{{\\max}}$ is {sigma:.2f} for the raw weights and {np.linalg.norm(W, 2):.2f} after
    the division. Only this one layer is normalised.
""")

# %% [markdown]
# ## The training recipe
#
# We lower the cross-entropy, $-\ln p_y$ for the true class $y$, with AdamW. The learning rate
# rises over the first tenth of the steps, so that the untrained head cannot wreck the encoder,
# and then falls to zero.
#
# All rows of a batch are padded to one length, and a padding token costs as much as a real one. So
# we put texts of similar length together.

# %%
lengths = np.array([len(ids) for ids in classifier.tokenize(texts)[0]])
rng = np.random.default_rng(seed)
shuffled, grouped = (make_batches(lengths, 32, rng, group_by_length=g) for g in (False, True))

computed = {
    f"padded to {classifier.max_length}": classifier.max_length * len(lengths),
    "random batches": sum(len(rows) * lengths[rows].max() for rows in shuffled),
    "grouped by length": sum(len(rows) * lengths[rows].max() for rows in grouped),
}
work = {name: total / lengths.sum() for name, total in computed.items()}

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(6.6, 2.6))
left.plot([rate_share(step, 100) for step in range(100)], color="black")
left.set(xlabel="Training done (%)", ylabel="Share of the peak rate")
right.bar_label(right.barh(list(work), list(work.values()), color="#888888"), fmt=" %.2f")
right.set(xlabel="Tokens computed\nper real token", xlim=(0, 1.35 * max(work.values())))
right.invert_yaxis()
show(
    figure,
    alt="Left: a line that rises for a tenth of the way and then falls to zero. Right: three bars "
    "for the cost of padding; the one for batches grouped by length is the shortest.",
    caption=f"The learning rate, and what padding costs on `{dataset}`. Grouped by length, the "
    f"batches hold {work['grouped by length'] - 1:.0%} more tokens than the texts do.",
)

# %% [markdown]
# ### The paper's settings
#
# The authors kept the settings with the best validation accuracy. These are their Table 5, which
# the profiles `paper-bert` and `paper-electra` hold. We have run only BERT.

# %% Show the paper's Table 5 tags=["hide-input"]
bert, electra = papers_settings("paper-bert"), papers_settings("paper-electra")
table((bert.astype(str) + "/" + electra.astype(str)).rename_axis("BERT/ELECTRA"))

# %% [markdown]
# Their Table 6 gives the hardware: about 272 hours on an NVIDIA Tesla V100 with 32 GB of memory.
#
# ## Train
#
# `execute` does a whole run. It trains on 80% of the training rows, fits the densities, scores
# every held-out row, and writes the record. If it is interrupted, running this cell again resumes
# it from the last epoch.
#
# Batches hold 32 texts of at most 128 tokens; the word embeddings are frozen, and attention has no
# dropout. The paper's profile freezes nothing, and trains a second model on all the rows.

# %%
# A folder for each choice of settings, so that its records are seeds of one experiment.
chosen = run.settings
name = f"{Path(chosen.model).name}-{chosen.epochs}x{chosen.learning_rate:g}-{max_rows or 'all'}"
path = execute(run, Path("runs", name), device=device)
record = read_record(path)

# %% tags=["hide-input"]
history = pd.DataFrame(next(iter(record.info["history"].values()))).set_index("epoch")
table(
    history[["loss", "validation_accuracy"]]
    .set_axis(["loss", "accuracy"], axis=1)
    .rename_axis(f"{chosen.family}, epoch"),
    digits=3,
)
errors = record.errors()
commonest = max(record.info["data"]["label_counts"]["test"]) / len(errors)
say(f"""
    The loss is on training rows, and the accuracy on validation rows. These epochs took
    {history["seconds"].sum():.0f} seconds ({record.info["provenance"]["device"]}). The model is
    right on **{1 - errors.mean():.1%}** of {len(errors):,} test rows, where always naming the
    commonest class would get {commonest:.1%}.
""")

# %% [markdown]
# ## Keep the record
#
# The record holds every row's label, logits and scores, and no text. On Colab the next cell
# downloads it. To study it, open [the page for your own runs](dataset_own.ipynb) and give it the
# parameters below. On Colab, that notebook will ask you to upload the file.

# %% tags=["hide-input"]
say(f"""
    ```python
    dataset = "{dataset}"
    profile = "{run.profile}"
    records = "{path.parent.as_posix()}"
    ```
""")
if "google.colab" in sys.modules:
    from google.colab import files

    files.download(str(path))

# %% [markdown]
# ## Your run beside a real one
#
# The shipped runs are on your data set if there are any, and otherwise on ToxiGen.

# %%
shipped = {(one.dataset, one.profile) for one in list_runs()}
wanted = [(dataset, "paper-bert"), (dataset, "laptop"), ("toxigen", "paper-bert")]
ours = load_experiment(*next(pair for pair in wanted if pair in shipped))
yours = Experiment([record])
both = {f"Your {yours.family}": yours, f"Shipped {ours.family}": ours}
methods = ["SR", "MD", "HUQ-MD"]
your_change = yours.compare("HUQ-MD", "SR", relative=True)

# %% tags=["hide-input"]
figure, axes = panels(list(both), height=3)
for ax, runs in zip(axes, both.values(), strict=True):
    plot_risk_coverage(runs.curves(methods), start=0.05, ax=ax)
show(
    figure,
    alt="Two panels of risk-coverage curves for SR, MD and HUQ-MD: your run's, and smoother ones "
    "from the shipped runs.",
    caption=f"Lower is better. Left: {yours.describe()}. Right: {ours.describe()}.",
)
say(f"""
    Against SR, HUQ-MD changes AUC-RC by {your_change:+.0%} in your run, which has {errors.sum():,}
    errors to rank. Below zero is an improvement.
""")

# %% [markdown]
# **One seed describes one model.** Your interval allows for new test rows, but not for another
# seed. To judge HUQ as a method, run this notebook with several values of `seed`. Their records go
# into the same folder, and the page for your own runs then gives an interval over the seeds. Decide
# on the number of seeds first, and keep all of them.
#
# ## Take-aways
#
# - The classifier is an ordinary encoder with a two-layer head. HUQ needs no special training.
# - Training rows fit the model and the densities, validation rows tune HUQ, and test rows judge.
# - For many runs there is a [command](../book/reference/runs.md).
#
# Next: [the main result](like_for_like.ipynb).
#
# ## Exercises
#
# **1.** Does padding change a prediction? Score a short text alone, and beside a long one.

# %% tags=["solution"]
alone = classifier.predict(examples[:1]).logits[0]
padded = classifier.predict([examples[0], "and so on " * 30]).logits[0]
say(f"""
    The logits differ by at most {np.abs(alone - padded).max():.0e}, which is rounding. A mask
    hides the padding from attention, so batches can be arranged for speed alone.
""")
claim(np.allclose(alone, padded, atol=1e-4), "Padding changes the logits only within rounding.")

# %% [markdown]
# **2.** Is the model as sure as it should be? Compare its mean confidence on the test rows with
# its accuracy. Would a gap matter for AUC-RC?

# %% tags=["solution"]
confidence = 1 - yours.scores("SR").mean()
say(f"""
    It claims {confidence:.1%} and achieves {1 - errors.mean():.1%}. A gap does not matter in
    itself: AUC-RC uses only the order of the scores. It matters as soon as someone reads a score
    as a probability.
""")
