# %% [markdown]
# # Aleatoric and epistemic uncertainty
#
# **A model can be wrong because a text is ambiguous, or because it has seen nothing like it. Can
# we measure the two separately?**
#
# After this chapter you can compute the paper's five base scores (SR, entropy, MD, DDU and RDE)
# from a model's outputs, and say what each one can and cannot see. Allow 25 minutes.

# %% tags=["parameters"]
rde_components = 100  # the dimensions that RDE keeps
rde_seed = 0

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal, spearmanr
from sklearn.decomposition import PCA, KernelPCA

from huq_utils import DDU, RDE, Mahalanobis, auc_rc, entropy, softmax_response
from huq_utils.chapters import aleatoric_epistemic as figures
from huq_utils.chapters.aleatoric_epistemic import load_example_features
from huq_utils.chapters.notebook import claim, say, show
from huq_utils.chapters.row_groups import most_uncertain
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## Two reasons to be wrong
#
# *"Well done, genius."* Praise or mockery? The model has met a thousand such comments, labelled
# both ways. More training data will not settle this one, because the doubt is in the text. That
# is **aleatoric** uncertainty.
#
# *"Das war wirklich keine Glanzleistung."* A German speaker has no doubt what this means, but a
# model trained on English is guessing. The doubt is in the model, and more data would remove it.
# That is **epistemic** uncertainty.
#
# The HUQ paper starts from the premise that a prediction's total uncertainty is the sum of the two
# kinds. This is its Equation 1:
#
# $$U_\text{total} = U_\text{aleatoric} + U_\text{epistemic}.$$
#
# One pass through a classifier lets us estimate each term. The network turns a text into a vector
# of **features** $h$, and a last linear layer turns $h$ into **logits**, one per class. The
# logits say *which side of the boundary* a text is on, and how clearly. The features say *where*
# it is, so we can ask whether any training text was ever there. The package ships both for one run.

# %%
record, features = load_example_features()
train, test, labels = features["train"], features["test"], record.fitted_labels()
logits, predictions, errors = record.logits(), record.predictions(), record.errors()
members = [train[labels == c] for c in np.unique(labels)]  # each class's training rows

# %% Describe the run tags=["hide-input"]
say(f"""
    The model is {record.run.settings.family}, fine-tuned on {len(train):,} posts of {record.title},
    with {len(members)} classes and {train.shape[1]} features. It gets {errors.mean():.0%} of the
    test rows wrong.
""")

# %% [markdown]
# ## Aleatoric scores: how close is the call?
#
# The softmax turns logits into class probabilities $p_c$. The **softmax response** (Geifman and
# El-Yaniv, 2017) looks at the winner alone, and the **entropy** at how evenly all classes share:
#
# $$\begin{aligned}
# U_\text{SR} &= 1 - \max_c p_c, \\
# U_\text{Ent} &= -\sum_c p_c \ln p_c.
# \end{aligned}$$

# %%
probs = softmax(logits, axis=1)
scores = {"SR": 1 - probs.max(axis=1), "Entropy": -(probs * np.log(probs)).sum(axis=1)}

np.testing.assert_allclose(scores["SR"], softmax_response(probs))
np.testing.assert_allclose(scores["Entropy"], entropy(probs))

# %% [markdown]
# Both have a blind spot. Move a point away from the boundary and its logits drift apart, however
# far it goes from everything the model has seen. The softmax has no way to say "none of these".
#
# ## Epistemic scores: has the model been here?
#
# These scores describe where the training features lie, and measure how badly a new row fits. They
# differ in the shape that they assume, as made-up points with two features show.

# %% Draw the three shapes tags=["hide-input"]
alt = """Two clouds of points, one flat and one upright. MD gives both the same outline, DDU
stretches one outline over the empty gap, and RDE's outlines fit both clouds."""
caption = """Each outline holds the four fifths of the rows that its score finds most familiar. The
mislabelled rows stretch the shapes of MD and DDU into the empty gap. RDE leaves those rows out."""
show(figures.assumed_shapes(), alt=alt, caption=caption)

# %% [markdown]
# ### MD, the Mahalanobis distance: one shape for all classes
#
# Take the mean $\mu_c$ of each class, and one covariance $\Sigma$ for the spread of rows around
# their own class mean: a matrix that says how far they stray in each direction. The squared
# **Mahalanobis distance** (Lee et al., 2018) is the distance to the nearest mean, in units of that
# spread:
#
# $$U_\text{MD} = \min_c \; (h - \mu_c)^\top \Sigma^{-1} (h - \mu_c).$$


# %%
def squared_distance(rows, mean, covariance):
    return ((rows - mean) @ np.linalg.inv(covariance) * (rows - mean)).sum(axis=1)


means = np.array([rows.mean(axis=0) for rows in members])
pooled = np.cov((train - means[labels]).T, bias=True)
scores["MD"] = np.min([squared_distance(test, mean, pooled) for mean in means], axis=0)

md = Mahalanobis().fit(train, labels)
np.testing.assert_allclose(scores["MD"], md.uncertainty(test))

# %% [markdown]
# ### DDU, deep deterministic uncertainty: a shape for each class
#
# **DDU** (Mukhoti et al., 2023) gives each class a Gaussian, a bell-shaped cloud $\mathcal{N}$ with
# its own covariance $\Sigma_c$. A row is uncertain where their summed density is low:
#
# $$U_\text{DDU} = -\ln \sum_c \mathcal{N}(h;\, \mu_c,\, \Sigma_c + \varepsilon I).$$
#
# This is the form in the authors' code. The paper's text also weights each class by its share, as
# `DDU(priors=True)` does. The package adds the small *ridge* $\varepsilon$ only if a covariance
# cannot be inverted, as when a class has fewer rows than features.

# %%
ddu = DDU().fit(train, labels)
ridge = ddu.ridge_ * np.eye(train.shape[1])
gaussians = [multivariate_normal(rows.mean(axis=0), np.cov(rows.T) + ridge) for rows in members]
scores["DDU"] = -logsumexp([gaussian.logpdf(test) for gaussian in gaussians], axis=0)

np.testing.assert_allclose(scores["DDU"], ddu.uncertainty(test), atol=1e-3)

# %% [markdown]
# ### RDE, robust density estimation: a shape that outliers cannot bend
#
# **RDE** (Yoo et al., 2022) has two steps. *Kernel PCA* describes $h$ by its likeness to each
# training row, and keeps the main directions of that as a shorter vector $z$. Then the *minimum
# covariance determinant* (MCD) searches each class for its tightest half, and adds back the rows
# close to that half. Only those rows give the mean and the covariance, as in the figure's last
# panel. The distance is measured to the *predicted* class $\hat{c}$:
#
# $$U_\text{RDE} = (z - \mu_{\hat{c}})^\top \Sigma_{\hat{c}}^{-1} (z - \mu_{\hat{c}}).$$
#
# MCD's search is random and slow, so we let the package run it once, and take the rows that it
# kept, `inliers_`. We check the distance for the rows predicted as the first class.

# %%
rde = RDE(rde_components, random_state=rde_seed, exhaustive=True, kernel_width="paper").fit(
    train, labels
)
scores["RDE"] = rde.uncertainty(test, predictions)

kernel_pca = KernelPCA(rde_components, kernel="rbf", eigen_solver="dense").fit(train)
kept = kernel_pca.transform(train[(labels == 0) & rde.inliers_])
z = kernel_pca.transform(test[predictions == 0])
by_hand = squared_distance(z, kept.mean(axis=0), np.cov(kept.T, bias=True))
np.testing.assert_allclose(by_hand, scores["RDE"][predictions == 0], rtol=1e-5)

# %% [markdown]
# ## What the two kinds see
#
# To look at the features, we flatten them onto their two main directions.

# %% Draw the features in two dimensions tags=["hide-input"]
pca = PCA(2, random_state=0).fit(train)
fifths = {name: most_uncertain(scores[name], 0.2) for name in ("SR", "MD")}
flat = pca.transform(train), pca.transform(test)
figure = figures.feature_maps(*flat, labels, record.label_names, errors=errors, fifths=fifths)
alt = "An arch of points, four times. Errors and SR's fifth lie at its top, MD's fifth inside it."
caption = f"The first panel shows training rows, and the others test rows. {record.describe()}."
show(figure, alt=alt, caption=caption)
alike = pd.DataFrame(scores).corr(method="spearman")["SR"]
say(f"""
    SR marks the band where the classes meet. MD marks the inside of the arch, where few training
    rows lie. Entropy orders the rows almost as SR does: their rank correlation is
    {alike["Entropy"]:.2f}. The epistemic scores carry something else, since their correlations with
    SR are only {alike["MD":].min():.2f} to {alike["MD":].max():.2f}.
""")
claim(alike["Entropy"] > 0.95 and alike["MD":].max() < 0.9, "Only entropy is like SR.")

# %% [markdown]
# ## Which finds the errors?
#
# Cut the test rows into ten equal groups by each score. A good score has few errors in its first
# group and many in its last.

# %% Draw the error rates, and compare each score with SR tags=["hide-input"]
alt = "The error rate rises for all five scores. SR and entropy start lowest and rise most steeply."
caption = f"The steeper a line, the better that score separates the errors. {record.describe()}."
show(figures.plot_errors_by_tenth(scores, errors), alt=alt, caption=caption)
areas = pd.Series({name: auc_rc(score, errors) for name, score in scores.items()})
say(f"""
    For this one model, every epistemic score is worse than SR, and better than a random order.
    AUC-RC is {areas["SR"]:.0f} for SR, {areas["MD"]:.0f} for MD, {areas["DDU"]:.0f} for DDU,
    {areas["RDE"]:.0f} for RDE, and {errors.sum()} at random.
""")
claim(areas["MD":].between(areas["SR"], errors.sum()).all(), "They lie between SR and random.")

# %% [markdown]
# The HUQ paper starts from the same observation: scores built to find unfamiliar input can fail
# where few texts are unfamiliar and many are ambiguous. With other models,
# [the order can differ](when_it_helps.ipynb).
#
# ## Take-aways
#
# - Aleatoric scores read the logits and find close calls. Epistemic scores read the features and
#   find rows unlike the training data.
# - MD, DDU and RDE need only the training features and labels, and no retraining.
# - The two kinds flag different rows, and their scales are unrelated. Equation 1 says to add them,
#   but these scores cannot be added as they are.
#
# Next: [how HUQ combines them](huq_step_by_step.ipynb).
#
# ## Exercises
#
# **1.** Make unfamiliar rows that the last layer cannot notice. Recover that layer's weights by
# least squares, then add noise to the test features only in directions that it ignores. What
# happens to SR and MD?

# %% tags=["solution"]
weights, *_ = np.linalg.lstsq(np.c_[test, np.ones(len(test))], logits, rcond=None)
read, _ = np.linalg.qr(weights[:-1])
noise = np.random.default_rng(0).normal(scale=test.std(axis=0).mean(), size=test.shape)
strange = test + noise - noise @ read @ read.T
moved = np.abs(softmax_response(logits=strange @ weights[:-1] + weights[-1]) - scores["SR"]).max()
flagged = np.mean(md.uncertainty(strange) > scores["MD"].max())
say(f"No SR moves by more than {moved:.0e}: the last layer reads only {len(members)} directions.")
say(f"MD reads them all, and puts {flagged:.0%} of the altered rows above every real one.")

# %% [markdown]
# **2.** Score the *training* rows with MD, and compare them with the test rows. Could you set a
# threshold for "unfamiliar" on the training rows?

# %% tags=["solution"]
flagged = np.mean(scores["MD"] > np.quantile(md.uncertainty(train), 0.95))
say(f"""
    No. A threshold that flags 5% of the training rows flags {flagged:.0%} of ordinary test rows.
    The network and the Gaussians were both fitted to the training rows, so those look more
    familiar than any new row will. HUQ's thresholds are therefore set on validation rows.
""")
claim(flagged > 0.1, "Test rows score well above training rows.")

# %% [markdown]
# **3.** With two classes, SR and entropy always order rows alike. Why? Check it by merging the
# two hateful classes into one.

# %% tags=["solution"]
merged = np.c_[probs[:, 0], probs[:, 1:].sum(axis=1)]
agreement = spearmanr(softmax_response(merged), entropy(merged)).statistic
say("The probabilities are SR and 1 − SR, whose entropy rises steadily as SR goes from 0 to ½.")
say(f"So the rank correlation of the two scores is {agreement:.4f}.")
