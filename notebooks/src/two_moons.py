# %% [markdown]
# # Two moons
#
# **What do these scores look like, when the whole input space fits on a page?**
#
# After this chapter you can make the paper's Figure 1 from a network that you train yourself, and
# point to the place where each score fails. Allow 15 minutes; the code runs in about one, on a CPU.

# %% tags=["parameters"]
n_points = 2000
noise = 0.1  # how far points stray from their moon
epochs = 150
seed = 0

# %% tags=["hide-cell"]
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import rankdata
from sklearn.datasets import make_moons

from huq_utils import HUQ, RDE, Mahalanobis, entropy, softmax_response
from huq_utils.chapters import two_moons as maps
from huq_utils.chapters.moons import train_moons
from huq_utils.chapters.notebook import claim, say, show, table
from huq_utils.plots import use_book_style

use_book_style()

# %% [markdown]
# ## A network in the plane
#
# The two classes are interlocking half circles. The network has the authors' design: a linear
# layer, then four *residual* blocks, each of which adds a correction to what it is given,
#
# $$h \leftarrow h + \operatorname{ReLU}(W h + b),$$
#
# and a linear layer that gives the logits. *Spectral normalisation* scales each $W$ so that it
# stretches no direction by more than 1. A point far from the data then tends to stay far away in
# the features, which the epistemic scores depend on.

# %%
points, labels = make_moons(n_points, noise=noise, random_state=1)
network, losses = train_moons(points, labels, epochs=epochs, seed=seed)
train_logits, train_features = network.predict(points)

# %% [markdown]
# The features are the equation above, four times over.


# %%
def linear(layer, inputs):
    return inputs @ layer.weight.detach().numpy().T + layer.bias.detach().numpy()


h = linear(network.input, points)
for block in network.blocks:
    h = h + np.maximum(linear(block, h), 0)

np.testing.assert_allclose(h, train_features, atol=1e-4)

# %% Test it on new points tags=["hide-input"]
fresh_points, fresh_labels = make_moons(n_points, noise=noise, random_state=2)
accuracy = np.mean(network.predict(fresh_points)[0].argmax(axis=1) == fresh_labels)
say(f"The loss fell to {losses[-1]:.4f}. The network is right on {accuracy:.1%} of new points.")

# %% [markdown]
# ## Score every point of the plane
#
# We lay a grid over the data and a margin around it, and treat its points as test rows. They have
# no true labels, so HUQ cannot be tuned. We take the authors' hand-set parameters and, like them,
# use entropy as the aleatoric score and rank among the grid's points.

# %%
low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
xs, ys = np.meshgrid(np.arange(low[0], high[0], 0.05), np.arange(low[1], high[1], 0.05))
grid = np.c_[xs.ravel(), ys.ravel()]
logits, features = network.predict(grid)

md = Mahalanobis().fit(train_features, labels)
rde = RDE(exhaustive=True, kernel_width="paper").fit(train_features, labels)
scores = pd.DataFrame({"Entropy": entropy(logits=logits), "SR": softmax_response(logits=logits)})
scores["MD"] = md.uncertainty(features)
scores["RDE"] = rde.uncertainty(features, logits.argmax(axis=1))

# %%
hybrids = {"MD": HUQ(alpha=0.35, beta=0.03, gamma=0.95), "RDE": HUQ(0.1, 0.05, 0.92)}
for base, huq in hybrids.items():
    bases = scores[base], scores["Entropy"]
    scores[f"HUQ-{base}"] = huq.fit(*bases).uncertainty(*bases)
percentiles = 100 * scores.rank(pct=True)

# %% Draw the seven panels tags=["hide-input"]
show(
    maps.score_maps(grid, dict(percentiles), data=(points, labels, logits)),
    alt="Two interlocking moons. Entropy and SR are light along the boundary and dark far out. "
    "MD and RDE are dark on the moons and light far out. HUQ is dark only on the moons.",
    caption=f"The paper's Figure 1 for our network, on {len(grid):,} grid points.",
)

# %% [markdown]
# - **Entropy and SR** light up the boundary. The network is surest far out, where it has never seen
#   a point.
# - **MD** lights up what is far from the moons, and is much lower in the gap between them.
# - **RDE** is the distance to the *predicted* class, so its picture jumps at the boundary.
# - **HUQ** keeps the light surroundings, and raises the score along the boundary.
#
# To put numbers on this, we take each score's median in three parts of the plane.

# %%
distance, close_call = KDTree(points).query(grid)[0], scores["SR"] > 0.1
on = percentiles[(distance < 0.03) & ~close_call].median()
boundary = percentiles[(distance < 0.2) & close_call].median()
far = percentiles[(distance > 0.5) & ~close_call].median()

# %% tags=["hide-input"]
medians = pd.DataFrame({"on the moons": on, "boundary, near data": boundary, "far out": far})
table(medians.rename_axis("median percentile"), digits=0)
claim(far["SR"] < on["SR"], "SR rates the far points as safer than the moons.")
for base, hybrid in [("MD", "HUQ-MD"), ("RDE", "HUQ-RDE")]:
    claim(boundary[base] < boundary[hybrid] < boundary["SR"], f"{hybrid} lifts the boundary.")

# %% [markdown]
# A good score is low in the first column and high in both others. SR rates the far points as
# *safer* than the moons themselves. HUQ keeps the warning far from the data, and lifts the boundary
# part of the way.
#
# ## Where each rule applies
#
# With the authors' values, on the left, it is the *mix* that lifts the boundary. The
# [ambiguous region](huq_step_by_step.ipynb#step-2-sort-the-rows-into-three-regions) appears only
# when β is large enough to reach the boundary, as on the right.

# %% Draw the regions tags=["hide-input"]
bases = scores["MD"], scores["Entropy"]
fits = hybrids["MD"], HUQ(0.35, 0.4, 0.9).fit(*bases)
regions = {f"β = {huq.beta:g}, γ = {huq.gamma:g}": huq.region(*bases) for huq in fits}
alt = "Left, thin cores of the moons are familiar. Right, all of them are, and the seam ambiguous."
caption = "The regions of HUQ-MD. The black dots are a quarter of the training points."
show(maps.region_maps(grid, regions, points[::4]), alt=alt, caption=caption)
left, right = (np.sum(names == "ambiguous") for names in regions.values())
claim(left < 5 < right, "The ambiguous rule needs a large β.")

# %% [markdown]
# ## How this differs from the published figure
#
# The authors' notebook makes two choices that we did not. It gives *every* point above the $\gamma$
# cut its aleatoric rank, whether it is in-distribution or not. And it stops the colour scale of the
# MD, RDE and HUQ panels at the 60th percentile. The first exercise shows the effect.
#
# ## Take-aways
#
# - The softmax is most confident far from the data. A density score stays low between two classes.
# - HUQ marks both places, though it marks the boundary less sharply than the softmax does.
# - This plane is mostly empty, which suits epistemic scores. A test set of texts from the training
#   distribution has no such empty space, so expect smaller gains there.
#
# Next: [the real data sets](datasets.ipynb).
#
# ## Exercises
#
# **1.** Draw HUQ-MD with the two choices of the authors' notebook.

# %% tags=["solution"]
rank_a = rankdata(scores["Entropy"])
variant = np.where(rank_a > int(len(grid) * hybrids["MD"].gamma), rank_a, scores["HUQ-MD"])
variant = 100 * rankdata(variant) / len(grid)
both = {"Section 4, whole scale": percentiles["HUQ-MD"], "Variant, scale up to 60": variant}
alt = "In the variant the boundary is a bright line, and the moons stand out sharply."
caption = "Our panel, and the same with the authors' two choices."
show(maps.score_maps(grid, both, tops=[100, 60]), alt=alt, caption=caption)
say("The boundary is now a bright line, from the same network and the same base scores.")
say("So part of what makes the published figure convincing is how it was drawn.")

# %% [markdown]
# **2.** Walk straight down from the middle of the picture, far beyond its edge. What do SR and MD
# say along the way?

# %% tags=["solution"]
out, hidden = network.predict([(0.5, -1), (0.5, -20)])
sr, distance = softmax_response(logits=out), md.uncertainty(hidden)
say(f"""
    From a height of −1 to −20, MD grows from {distance[0]:.1e} to {distance[1]:.1e}, and SR shrinks
    from {sr[0]:.1e} to {sr[1]:.1e}. Far out, a ReLU network is linear along any ray, so the gap
    between its logits keeps growing.
""")
claim(distance[1] > distance[0] and sr[1] < sr[0], "MD grows along the walk, and SR shrinks.")
